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


class Level(NamedTuple):
    amount: float
    version: str | None = None  # set where one running version needs more than history as a whole

    @property
    def source(self) -> str:
        return "steady use" if self.version is None else f"the steady use of version {self.version}"


class Steady:
    def __init__(self, record: Record, starts: Starts, young_workload: bool) -> None:
        self.record = record
        slices = record.slices
        # Days are counted where there is data, so that a pause does not leave only the latest minutes to size from.
        self.day = np.cumsum(np.diff(slices["since"] // DAY, prepend=-1) != 0)
        days_ago = self.day[-1] - self.day
        self.recent: Mask = days_ago <= RECENT_DAYS
        self.versions = self._running_versions()
        if len(self.versions) and UNKNOWN_VERSION not in self.versions:
            # A version that has been gone for a full cycle no longer holds the reservation up.
            self.recent &= np.isin(slices["version"], slices["version"][days_ago <= CYCLE_DAYS])
        starting = self.recent & (slices["band"] < starts.startup_bands)
        share = slices["seconds"][starting].sum() / slices["seconds"][self.recent].sum()
        self.slices: Mask = self.recent & ~starting if young_workload or share <= STARTUP_SHARE else self.recent
        self.weight = 0.5 ** (days_ago / CYCLE_DAYS)
        self.settled = bool(slices["seconds"][self.slices].sum() >= EVIDENCE_SECONDS)

    def _running_versions(self) -> list[int]:
        """Empty where history holds only one."""
        slices = self.record.slices
        if (slices["version"] == slices["version"][0]).all():
            return []
        return sorted(set(slices["version"][slices["until"] > self.record.last_seen - HOUR].tolist()))

    def level(self, histogram: Histogram, quantile: float) -> Level | None:
        """That quantile of all steady use, or of a running version's if that is higher."""
        pooled = self.quantile(histogram, quantile, self.slices)
        if pooled is None:
            return None
        level = Level(pooled)
        for version in self.versions:
            own = self.slices & (self.record.slices["version"] == version)
            if self.record.slices["seconds"][own].sum() >= EVIDENCE_SECONDS:
                amount = self.quantile(histogram, quantile, own) or 0
                if amount > level.amount:
                    level = Level(amount, None if version == UNKNOWN_VERSION else self.record.name(version))
        return level

    def quantile(self, histogram: Histogram, quantile: float, slices: Mask) -> float | None:
        """Never below the exact quantile, and never above the peak."""
        cells = self.record.cells
        weight = (self.weight * slices)[self.record.slice_of_cell] * cells["seconds"]
        total = np.bincount(cells["bucket"], weight * (cells["histogram"] == int(histogram)), 1).cumsum()
        if not total[-1]:
            return None
        bucket = int(total.searchsorted(quantile * total[-1]))
        return min(histogram.upper_edge(bucket), highest(self.record.slices[histogram.column][slices]))

    def daily_memory_peaks(self) -> Floats:
        peaks = self.record.slices["memory_peak_bytes"]
        measured = self.slices & ~np.isnan(peaks)
        daily: Floats = np.maximum.reduceat(peaks[measured], first_of_each(self.day[measured]))
        return daily
