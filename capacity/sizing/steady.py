"""Steady state: the recent use that reservations are sized from."""

from typing import NamedTuple

import numpy as np

from capacity.sizing.pieces import first_of_each
from capacity.sizing.record import Record
from capacity.sizing.samples import Floats
from capacity.sizing.startup import Starts
from capacity.sizing.tables import UNKNOWN_VERSION, Histogram, Mask, highest
from capacity.units import DAY, HOUR, MINUTE

RECENT_DAYS = 28  # four weekly cycles
CYCLE_DAYS = 7  # also the half-life of a day's weight
STARTUP_SHARE = 0.25  # where startup is more of the running time than this, it is the work itself
EVIDENCE_SECONDS = 10 * MINUTE  # of steady state, before it can raise a reservation
_HISTOGRAMS = len(Histogram)


class Level(NamedTuple):
    amount: float
    peak: float  # of all steady use
    version: str | None = None  # set where one running version needs more than history as a whole

    @property
    def source(self) -> str:
        return "steady use" if self.version is None else f"the steady use of version {self.version}"


class Steady:
    def __init__(self, record: Record, starts: Starts, young_workload: bool) -> None:
        self.record = record
        slices = record.slices
        self._first_of_day = first_of_each(slices["since"] // DAY)
        # Days are counted where there is data, so that a pause does not leave only the latest minutes to size from.
        days = len(self._first_of_day)
        self.days_ago = days_ago = days - self._first_of_day.searchsorted(np.arange(len(slices)), "right")
        self.recent: Mask = days_ago <= RECENT_DAYS
        self.versions = self._running_versions()
        if len(self.versions) and UNKNOWN_VERSION not in self.versions:
            # A version that has been gone for a full cycle no longer holds the reservation up.
            self.recent &= np.isin(slices["version"], slices["version"][days_ago <= CYCLE_DAYS])
        seconds = slices["seconds"].astype(np.float64)
        self._recent_seconds = float(seconds @ self.recent)
        grown = self.recent & (slices["band"] >= starts.startup_bands)
        mostly_grown = seconds @ grown >= (1 - STARTUP_SHARE) * self._recent_seconds
        self.slices: Mask = grown if young_workload or mostly_grown else self.recent
        self.settled = bool(seconds @ self.slices >= EVIDENCE_SECONDS)
        self.memory_peak_bytes = self._peak(Histogram.MEMORY, self.slices)
        self._weight = 0.5 ** (days_ago / CYCLE_DAYS)
        self._pooled = self._distributions(self.slices)

    def _running_versions(self) -> list[int]:
        """Empty where history holds only one."""
        slices = self.record.slices
        if (slices["version"] == slices["version"][0]).all():
            return []
        return sorted(set(slices["version"][slices["until"] > self.record.last_seen - HOUR].tolist()))

    def mostly(self, seconds_column: str) -> bool:
        return bool(2 * float(self.record.slices[seconds_column] @ self.recent) >= self._recent_seconds)

    def level(self, histogram: Histogram, quantile: float) -> Level | None:
        """That quantile of all steady use, or of a running version's if that is higher."""
        pooled = self.quantile(histogram, quantile)
        if pooled is None:
            return None
        level = Level(pooled, self._peak(histogram, self.slices))
        for version in self.versions:
            own = self.slices & (self.record.slices["version"] == version)
            if self.record.slices["seconds"] @ own >= EVIDENCE_SECONDS:
                amount = self.quantile(histogram, quantile, own) or 0
                if amount > level.amount:
                    level = Level(amount, level.peak, None if version == UNKNOWN_VERSION else self.record.name(version))
        return level

    def quantile(self, histogram: Histogram, quantile: float, slices: Mask | None = None) -> float | None:
        """Of steady state, or of those slices. Within a bucket's width of the exact one, and never above the peak."""
        total = (self._pooled if slices is None else self._distributions(slices))[:, histogram].cumsum()
        if not total[-1]:
            return None
        wanted = quantile * total[-1]
        bucket = int(total.searchsorted(wanted))
        below = total[bucket - 1] if bucket else 0
        top = min(histogram.upper_edge(bucket), self._peak(histogram, self.slices if slices is None else slices))
        bottom = min(histogram.upper_edge(bucket - 1), top)
        return float(bottom + (top - bottom) * (wanted - below) / (total[bucket] - below))

    def _peak(self, histogram: Histogram, slices: Mask) -> float:
        return highest(self.record.slices[histogram.column][slices])

    def _distributions(self, slices: Mask) -> Floats:
        """Weighted time, by bucket and histogram."""
        cells = self.record.cells
        weight = (self._weight * slices)[self.record.slice_of_cell] * cells["seconds"]
        size = (int(cells["bucket"].max(initial=0)) + 1) * _HISTOGRAMS
        totals = np.bincount(cells["bucket"] * _HISTOGRAMS + cells["histogram"], weight, size)
        return np.asarray(totals, np.float64).reshape(-1, _HISTOGRAMS)

    def daily(self, column: str) -> Floats:
        """Each day's highest in steady state, or -1 where it has none."""
        values = np.where(self.slices, self.record.slices[column], -1)
        daily: Floats = np.fmax(np.fmax.reduceat(values, self._first_of_day), -1)
        return daily

    def measured_days(self, column: str) -> tuple[Floats, Floats]:
        """The highest values of the days that have one, and those days' weights."""
        daily = self.daily(column)
        measured = daily >= 0
        return daily[measured], self._weight[self._first_of_day[measured]]
