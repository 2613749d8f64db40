"""OOM kills. A killed task wanted more than it was given, by an unknown amount."""

from typing import NamedTuple

import numpy as np

from capacity.sizing.advice import Finding
from capacity.sizing.pieces import first_of_each
from capacity.sizing.record import Record
from capacity.sizing.samples import Floats
from capacity.sizing.settling import PEAK_MARGIN
from capacity.sizing.steady import CYCLE_DAYS, RECENT_DAYS
from capacity.sizing.tables import Table, highest
from capacity.units import DAY, HOUR, format_bytes, format_duration

KILLED_FACTOR = 1.25  # one raise for each limit that proved too low, however many kills there were
SUCCESSIVE_LIMITS = 3  # that it filled, before the limit itself is suspected
FAR_BELOW_SHARE = 0.5  # of the limit
WATCHED_SHARE = 0.99  # of the time around a kill; a run's first row may have no peaks


class Kills(NamedTuple):
    total: int
    last_at: int
    at_bytes: float  # the highest limit at which one happened; 0 where nothing about memory is known
    recent: bool
    outgrown_bytes: float  # the highest of several limits at which it was killed lately, or 0
    stray: bool  # the only one, and far below its limit, as when the node runs out

    @property
    def wanted_bytes(self) -> float:
        return self.at_bytes if self.stray else KILLED_FACTOR * self.at_bytes

    def finding(self, now: int) -> Finding:
        times = "once" if self.total == 1 else f"{self.total:,} times"
        limit = f" at {format_bytes(self.at_bytes)}" if self.at_bytes else ""
        when = f"in the last {format_duration(max(now - self.last_at, 60))}"
        cause = (
            "Its use was far below that, so its node may have run out. A second kill raises the limit."
            if self.stray
            else "It needs more than it used."
        )
        return Finding("oom_killed", f"Killed for lack of memory {times}{limit}, most recently {when}. {cause}")


def find_kills(record: Record) -> Kills | None:
    killed = record.peak_hours["oom_kills"] > 0
    if not killed.any():
        return None
    hours = record.peak_hours.compress(killed)
    # Overlapping imports report the same hour twice.
    total = int(np.maximum.reduceat(hours["oom_kills"], first_of_each(hours["since"] // HOUR)).sum())
    at_bytes = hours["killed_at_bytes"]
    return Kills(
        total,
        int(hours["since"][-1]),
        max(highest(at_bytes), record.memory_peak_bytes if np.isnan(at_bytes).any() else 0),
        recent=bool(hours["until"][-1] > record.last_seen - CYCLE_DAYS * DAY),
        outgrown_bytes=_outgrown(at_bytes[hours["until"] > record.last_seen - RECENT_DAYS * DAY]),
        # Even an agent misses a leap to the limit that takes the cgroup with it, so kills that recur are believed.
        stray=total == 1 and _watched_far_below(record, hours),
    )


def _watched_far_below(record: Record, hours: Table) -> bool:
    peak_bytes = hours["memory_peak_bytes"]
    if not ((peak_bytes > 0) & (peak_bytes < FAR_BELOW_SHARE * hours["killed_at_bytes"])).all():
        return False
    since, until = int(hours["since"][0]), int(hours["until"].max())
    slices = record.slices_from(since // DAY)
    around = slices[(slices["since"] < until) & (slices["until"] > since)]
    return bool(around["watched_seconds"].sum() >= WATCHED_SHARE * around["seconds"].sum())


def _outgrown(killed_at_bytes: Floats) -> float:
    raised = [0.0]
    for at_bytes in killed_at_bytes.tolist():
        if at_bytes > PEAK_MARGIN * raised[-1]:
            raised.append(at_bytes)
    return raised[-1] if len(raised) > SUCCESSIVE_LIMITS else 0
