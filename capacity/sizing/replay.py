"""Had we advised a week ago, from the data then, what would have happened?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from capacity.sizing.advice import Context
from capacity.sizing.advise import advise
from capacity.sizing.digest import Digest
from capacity.sizing.kills import Kills, find_kills
from capacity.sizing.record import Record
from capacity.sizing.settling import CORES
from capacity.sizing.tables import BUCKET_RATIO, Histogram
from capacity.units import DAY, HOUR, format_bytes

REPLAYED_DAYS = 7


@dataclass(frozen=True)
class Replay:
    cut_at: int
    # The advice then. `None` was no answer.
    cpu_cores: float | None
    cpu_limit_cores: float | None
    memory_bytes: int | None
    memory_max_bytes: int | None
    # What followed. The ratios are shares of running time, starts included.
    memory_peak_bytes: int | None
    hours_over_limit: int  # hours of the clock in which use passed the limit, or was killed at or above it
    memory_over_reservation_ratio: float | None
    cpu_over_reservation_ratio: float | None
    held: bool  # false after any kill too, since a kill hides how much was wanted
    summary: str


def replay(digests: Sequence[Digest], context: Context) -> Replay | None:
    """`None` where there was no advice then, or nothing that it covers has been measured since."""
    cut_day = round(context.now / DAY) - REPLAYED_DAYS  # digests are whole days
    since = [digest for digest in digests if cut_day <= digest.day <= context.now // DAY]
    if not since:
        return None
    # Today's ask may already answer what happened since, so the ask is history's.
    then = advise(
        [digest for digest in digests if digest.day < cut_day],
        replace(context, now=cut_day * DAY, ask=None, is_running=True),
    )
    record, limit_bytes = Record(since), then.hard_limit_bytes
    kills = find_kills(record)
    cpu_ratio = _share_above(record, Histogram.CPU, then.cpu_cores)
    memory_ratio = _share_above(record, Histogram.MEMORY, then.memory_bytes)
    if cpu_ratio is None and memory_ratio is None and not (kills and limit_bytes):
        return None
    hours_over = _hours_over(record, limit_bytes) if limit_bytes else 0
    outcome = Replay(
        cut_day * DAY,
        then.cpu_cores,
        then.cpu_limit_cores,
        then.memory_bytes,
        then.memory_max_bytes,
        record.use().memory_peak_bytes,
        hours_over,
        memory_ratio,
        cpu_ratio,
        held=not hours_over and not kills,
        summary="",
    )
    return replace(outcome, summary=" ".join(_sentences(outcome, kills)))


def _hours_over(record: Record, limit_bytes: int) -> int:
    hours = record.hours
    over = (hours["memory_peak_bytes"] > limit_bytes) | (hours["killed_at_bytes"] >= limit_bytes)
    return len(np.unique(hours["since"][over] // HOUR))


def _share_above(record: Record, histogram: Histogram, amount: float | None) -> float | None:
    own = record.cells["histogram"] == histogram
    if amount is None or not own.any():
        return None
    cells = record.cells[own]
    edge = histogram.smallest * BUCKET_RATIO ** cells["bucket"].astype(np.float64)
    top = np.minimum(edge, record.slices[histogram.column][record.slice_of_cell[own]])
    # Use is taken to be spread evenly over the bucket that holds the amount.
    above = np.clip((top - amount) / np.maximum(top - edge / BUCKET_RATIO, 1e-9), 0, 1)
    return round(float(np.average(above, weights=cells["seconds"])), 4)


def _sentences(outcome: Replay, kills: Kills | None) -> list[str]:
    sentences = []
    limit_bytes = outcome.memory_max_bytes or outcome.memory_bytes
    if limit_bytes:
        sentences.append(f"A week ago the advice was a memory limit of {format_bytes(limit_bytes)}.")
        sentences.append(_limit_verdict(outcome, kills))
    elif kills:
        sentences.append("A week ago there was no advice on memory, and it has been killed for lack of memory since.")
    if outcome.memory_max_bytes and outcome.memory_bytes and outcome.memory_over_reservation_ratio is not None:
        sentences.append(_above("Memory", format_bytes(outcome.memory_bytes), outcome.memory_over_reservation_ratio))
    if outcome.cpu_cores and outcome.cpu_over_reservation_ratio is not None:
        sentences.append(_above("CPU", CORES.describe(outcome.cpu_cores), outcome.cpu_over_reservation_ratio))
    return sentences


def _limit_verdict(outcome: Replay, kills: Kills | None) -> str:
    peak = f"Use has peaked at {format_bytes(outcome.memory_peak_bytes)} since. " if outcome.memory_peak_bytes else ""
    if outcome.hours_over_limit:
        hours = outcome.hours_over_limit
        when = "one hour" if hours == 1 else f"{hours} different hours"
        return f"{peak}That limit would have been too low in {when} of the week, and could have killed it."
    if kills:
        at = f" at {format_bytes(kills.at_bytes)}" if kills.at_bytes else ""
        return f"{peak}A kill{at} cut its use off, so whether that limit would have held is unknown."
    return f"{peak}That limit would have held." if peak else "Memory has not been measured since."


def _above(resource: str, reservation: str, ratio: float) -> str:
    if not ratio:
        return f"{resource} stayed within the advised reservation of {reservation}."
    share = "under 0.1%" if ratio < 0.001 else f"{ratio:.1%}"
    return f"{resource} was above the advised reservation of {reservation} for {share} of the time."
