"""A series' readings, and what is done with several of them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from capacity.sizing.samples import Floats
from capacity.units import MINUTE

STEP_SECONDS = MINUTE
# Prometheus itself forgets a series after this long, so nobody scrapes more slowly.
STALE_SECONDS = 5 * MINUTE

Labels = Mapping[str, str]


class Trace(NamedTuple):
    """In order of time, with no time twice."""

    time: Floats
    value: Floats

    def where(self, kept: np.typing.NDArray[np.bool_]) -> "Trace":
        return Trace(self.time[kept], self.value[kept])

    def at(self, times: Floats, within_seconds: float = 0) -> Floats:
        """The nearest reading to each time, or NaN if none is that near."""
        if not len(self.time):
            return np.full(len(times), np.nan)
        nearest = np.searchsorted((self.time[1:] + self.time[:-1]) / 2, times)
        return np.where(np.abs(self.time[nearest] - times) <= within_seconds, self.value[nearest], np.nan)

    def interval_seconds(self) -> int:
        return int(np.clip(round(np.median(np.diff(self.time))), 1, STALE_SECONDS)) if self.time[1:].size else MINUTE

    def longest_pause_seconds(self) -> float:
        """One scrape may fail. Readings further apart than this have a gap between them."""
        return 2.5 * self.interval_seconds()


EMPTY = Trace(np.empty(0), np.empty(0))


def combined(traces: Sequence[Trace], combine: np.ufunc = np.maximum) -> Trace:
    """Every reading of them all."""
    if len(traces) < 2:
        return traces[0] if traces else EMPTY
    time, value = (np.concatenate(columns) for columns in zip(*traces, strict=True))
    order = np.argsort(time, kind="stable")
    first = np.flatnonzero(np.diff(time[order], prepend=-np.inf))
    return Trace(time[order[first]], combine.reduceat(value[order], first))


def stitched(copies: Sequence[Trace]) -> Trace:
    """The first copy, with its gaps filled from the others. Interleaved, two copies of a counter may seem to fall."""
    whole = copies[0]
    for copy in copies[1:]:
        pauses = np.diff(whole.time, prepend=-np.inf, append=np.inf)
        in_gap = pauses[np.searchsorted(whole.time, copy.time)] > whole.longest_pause_seconds()
        whole = combined([whole, copy.where(in_gap)])
    return whole


def increases(counter: Trace, within_seconds: float) -> Trace:
    """Since the reading before. A reset or a gap gives nothing."""
    rise = np.diff(counter.value)
    return Trace(counter.time[1:], rise).where((rise >= 0) & (np.diff(counter.time) <= within_seconds))


def quotient(above: Trace, below: Trace) -> Trace:
    """At the times that both have."""
    divisor = below.at(above.time)
    known = divisor > 0
    return Trace(above.time[known], above.value[known] / divisor[known])
