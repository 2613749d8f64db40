"""Agents' batches as columns."""

from collections.abc import Sequence

import numpy as np

from capacity.fleet.asks import asks_of
from capacity.protocol import Limits, Sample, Task, Track
from capacity.sizing.samples import Floats, Run, Samples, merge

# A node's own totals are kept like one instance that never ends.
HOST = Task("host", "host", "process")

MEASURED = Sample._fields[2:]


def sample_table(samples: Sequence[Sample]) -> Floats:
    """A row per sample and a column per field, with NaN for None."""
    return np.array(samples, np.float64).reshape(-1, len(Sample._fields))


def run_of(node: str, task: Task, lifetime_peak_bytes: int | None = None) -> Run:
    # Keys are unique on their own node only.
    return Run(f"{node}/{task.key}", task.started_at, task.version, node, lifetime_peak_bytes)


def samples_of(tracks: Sequence[tuple[str, Track]]) -> Samples:
    """Of one workload's tracks, each with the name of its node."""
    table = sample_table([sample for _, track in tracks for sample in track.samples])
    run = np.repeat(np.arange(len(tracks)), [len(track.samples) for _, track in tracks])
    asks = [asks_of(track.task.limits) for _, track in tracks]
    values = dict(zip(MEASURED, table.T[2:], strict=True))
    values |= {name: np.array([ask[name] for ask in asks], np.float64)[run] for name in asks_of(Limits())}
    runs = [run_of(node, track.task, track.lifetime_peak_bytes) for node, track in tracks]
    time, seconds = table.T[:2].astype(np.int64)
    measured = {name: column for name, column in values.items() if not np.isnan(column).all()}
    return merge([Samples(runs, run, time, seconds, measured)]).rounded()
