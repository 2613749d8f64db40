"""How long each row lasts. A file gives only when rows begin, and the space between two may be a gap."""

import numpy as np

from capacity.sizing.samples import Ints
from capacity.units import DAY, HOUR, MINUTE

# Under 2, so that a single missed sample is a gap while jitter is not.
_TOLERANCE = 1.75
_NEIGHBOURS = np.arange(1, 6)
_STEPS_THAT_MAKE_A_RHYTHM = 3
_LONE_ROW_SECONDS = MINUTE


def infer_seconds(run: Ints, time: Ints) -> Ints:
    """For one workload's rows, sorted by run and time.

    A row lasts until the next one of its run if that step fits the rhythm before or after it.
    Otherwise a gap follows, and the row lasts as long as the rows before it.
    """
    steps = np.diff(time)
    if run[-1] == 0 and len(steps) >= _STEPS_THAT_MAKE_A_RHYTHM:  # one run, so every step counts
        steps = _without_gaps(steps, run[1:], _usual_steps(steps, run[1:], 1))
        return np.minimum(np.append(steps, steps[-1]), DAY)
    continues = np.append(run[1:] == run[:-1], False)
    followed = np.flatnonzero(continues)
    if not len(followed):
        return np.full(len(time), _LONE_ROW_SECONDS, np.int64)
    steps, step_run = steps[followed], run[followed]
    usual = _usual_steps(steps, step_run, int(run[-1]) + 1)
    seconds = usual[run]
    seconds[followed] = _without_gaps(steps, step_run, usual)
    last = followed[~continues[followed + 1]] + 1
    seconds[last] = seconds[last - 1]
    return np.minimum(seconds, DAY)


def _usual_steps(steps: Ints, run: Ints, runs: int) -> Ints:
    """Each run's median step, or the workload's where a run is too short to tell."""
    shared = int(np.sort(steps)[(len(steps) - 1) // 2])
    if len(steps) < _STEPS_THAT_MAKE_A_RHYTHM:
        shared = min(shared, HOUR)  # two samples a week apart are not two weeks of history
    usual = np.full(runs, shared, np.int64)
    if runs > 1:
        counts = np.bincount(run, minlength=runs)
        middle = np.cumsum(counts) - counts + (counts - 1) // 2
        enough = counts >= _STEPS_THAT_MAKE_A_RHYTHM
        usual[enough] = steps[np.lexsort((steps, run))[middle[enough]]]
    return usual


def _without_gaps(steps: Ints, run: Ints, usual: Ints) -> Ints:
    # A step that is usual for the run may still be a gap in a stretch that is sampled more often.
    shortest = usual[run]
    for offset in (1, 2):
        np.minimum(shortest[offset:], steps[:-offset], out=shortest[offset:])
    unusual = np.flatnonzero(steps > _TOLERANCE * shortest)
    if not len(unusual):
        return steps
    before = _rhythm(steps, run, usual, unusual, -_NEIGHBOURS)
    after = _rhythm(steps, run, usual, unusual, _NEIGHBOURS)
    is_gap = steps[unusual] > _TOLERANCE * np.maximum(before, after)
    seconds = steps.copy()
    seconds[unusual[is_gap]] = before[is_gap]
    return seconds


def _rhythm(steps: Ints, run: Ints, usual: Ints, at: Ints, offsets: Ints) -> Ints:
    """The median of the steps on one side. Beyond a run's ends, its usual step stands in."""
    wanted = at[:, None] + offsets
    index = np.clip(wanted, 0, len(steps) - 1)
    own_run = run[at, None]
    window = np.where((index == wanted) & (run[index] == own_run), steps[index], usual[own_run])
    middle = np.sort(window, axis=1)[:, len(offsets) // 2]
    # Stray samples during a long outage look like a slow rhythm, so none slower than hourly is believed.
    return np.where(middle > _TOLERANCE * HOUR, usual[run[at]], middle)
