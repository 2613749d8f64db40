"""How long a workload has been observed, and what that allows."""

import numpy as np

from capacity.sizing.advice import PROVISIONAL_AFTER_SECONDS, SHRINK_AFTER_SECONDS, Finding, Maturity
from capacity.sizing.record import WINDOW_DAYS, Record
from capacity.sizing.tables import Mask, Table, highest
from capacity.units import DAY, HOUR, format_duration

FRESH_DAYS = 35  # enough runs of a weekly job to make half of the history that a shrink needs


def observed_seconds(hours: Table, now: int) -> tuple[int, int]:
    """For CPU and for memory. Old history still bounds the limit, but it is no ground for a shrink today."""
    peaks = hours["memory_peak_bytes"]
    cpu, memory = hours["cpu_cores"] >= 0, peaks >= 0
    cpu_seconds = _counted_seconds(hours, cpu, now)
    # Nothing runs in no memory: a source that only ever says 0 does not measure it.
    if not peaks[-1] > 0 and not highest(peaks[_within(hours, FRESH_DAYS, now)]):
        return cpu_seconds, 0
    return cpu_seconds, cpu_seconds if cpu.tobytes() == memory.tobytes() else _counted_seconds(hours, memory, now)


def _counted_seconds(hours: Table, measured: Mask, now: int) -> int:
    """Until half of what a shrink needs is fresh, older history counts for no more than the fresh does."""
    if hours["since"][0] > now - FRESH_DAYS * DAY:
        return _span_seconds(hours, measured)
    seconds, fresh = (_span_seconds(hours, measured & _within(hours, days, now)) for days in (WINDOW_DAYS, FRESH_DAYS))
    return seconds if 2 * fresh >= SHRINK_AFTER_SECONDS else min(seconds, 2 * fresh)


def _within(hours: Table, days: int, now: int) -> Mask:
    return hours["until"] > now - days * DAY


def _span_seconds(hours: Table, measured: Mask) -> int:
    """The time that those hours span, less the gaps.

    A gap counts for an hour at most. If it ends with a start, the workload was only waiting for its next run,
    and it counts for up to a day, so that a nightly job matures as a service does.
    """
    since, until = hours["since"][measured], np.maximum.accumulate(hours["until"][measured])
    if not len(since):
        return 0
    gaps, span = since[1:] - until[:-1], int(until[-1] - since[0])
    if not (gaps > HOUR).any():
        return span
    excused = np.where(hours["saw_start"][measured][1:], DAY, HOUR)
    return span - int(np.maximum(gaps - excused, 0).sum())


def find_stopped(record: Record, now: int) -> Finding | None:
    """For one with no instance: has it been away for far longer than between any two of its runs?"""
    longest_pause = int((record.hours["since"][1:] - record.hours["until"][:-1]).max(initial=DAY))
    away = now - record.last_seen
    if away <= 2 * longest_pause:
        return None
    return Finding("stopped", f"It has not run for {format_duration(away)}, so there is no advice until it does.")


def maturity_after(seconds: int) -> Maturity:
    if seconds >= SHRINK_AFTER_SECONDS:
        return "ready"
    return "provisional" if seconds >= PROVISIONAL_AFTER_SECONDS else "waiting"
