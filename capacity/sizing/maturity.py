"""How long a workload has been observed, and what that allows."""

import numpy as np

from capacity.sizing.advice import PROVISIONAL_AFTER_SECONDS, SHRINK_AFTER_SECONDS, Finding, Maturity
from capacity.sizing.record import WINDOW_DAYS, Record
from capacity.sizing.tables import Mask, Table
from capacity.units import DAY, HOUR, format_duration


def observed_seconds(hours: Table, now: int) -> tuple[int, int]:
    """For CPU and for memory. Old history still bounds the limit, but it is no ground for a shrink today."""
    lately = hours["until"] > now - WINDOW_DAYS * DAY
    cpu, memory = lately & (hours["cpu_cores"] >= 0), lately & (hours["memory_peak_bytes"] >= 0)
    cpu_seconds = _span_seconds(hours, cpu)
    return cpu_seconds, cpu_seconds if cpu.tobytes() == memory.tobytes() else _span_seconds(hours, memory)


def _span_seconds(hours: Table, measured: Mask) -> int:
    """The time that those hours span, less the gaps.

    A gap counts for an hour at most. If it ends with a start, the workload was only waiting for its next run,
    and it counts for up to a day, so that a nightly job matures as a service does.
    """
    since, until = hours["since"][measured], np.maximum.accumulate(hours["until"][measured])
    if not len(since):
        return 0
    excused = np.where(hours["saw_start"][measured][1:], DAY, HOUR)
    return int(until[-1] - since[0] - np.maximum(since[1:] - until[:-1] - excused, 0).sum())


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
