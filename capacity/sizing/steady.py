"""Steady state: the recent use that reservations are sized from."""

from typing import NamedTuple

import numpy as np

from capacity.sizing.distribution import Cells, Distribution
from capacity.sizing.pieces import first_of_each
from capacity.sizing.plateau import new_plateau
from capacity.sizing.record import Record
from capacity.sizing.samples import Floats
from capacity.sizing.settling import BYTES, CORES
from capacity.sizing.startup import Starts
from capacity.sizing.tables import UNKNOWN_AGE_BAND, UNKNOWN_VERSION, Histogram, Mask, Table
from capacity.units import DAY, HOUR, MINUTE

RECENT_DAYS = 28  # four weekly cycles
CYCLE_DAYS = 7  # also the half-life of a day's weight
STARTUP_SHARE = 0.25  # where startup is more of the running time than this, it is the work itself
AWAY_SHARE = 0.25  # what leaves more of the time than this empty between its runs is a job
EVIDENCE_SECONDS = 10 * MINUTE  # of steady state, before it can raise a reservation
USUAL_QUANTILE = 0.9
_HOURLY_MEANS = {Histogram.CPU: "cpu_cores", Histogram.MEMORY: "memory_mean_bytes"}


class Level(NamedTuple):
    amount: float
    peak: float  # of all steady use
    reason: str


class Steady:
    def __init__(self, record: Record, starts: Starts, young_workload: bool) -> None:
        self.record = record
        slices = record.slices
        self._first_of_day = first_of_each(slices["since"] // DAY)
        # Days are counted where there is data, so that a pause does not leave only the latest minutes to size from.
        days = len(self._first_of_day)
        self.days_ago = days - self._first_of_day.searchsorted(np.arange(len(slices)), "right")
        self.versions = self._running_versions()
        self.recent = self._recent()
        seconds = slices["seconds"].astype(np.float64)
        self._recent_seconds = float(seconds @ self.recent)
        self._starts_spike = starts.startup_bands > 0
        self.slices = self._past_startup(starts, seconds, young_workload)
        self.settled = bool(seconds @ self.slices >= EVIDENCE_SECONDS)
        self._weight = 0.5 ** (self.days_ago / CYCLE_DAYS)
        cells = Cells(record, self._weight)
        self.use = Distribution(cells, self.slices)
        self.memory_peak_bytes = self.use.peak(Histogram.MEMORY)
        by_version = ((version, self.slices & (slices["version"] == version)) for version in self.versions)
        self._use_by_version = {
            version: Distribution(cells, own) for version, own in by_version if seconds @ own >= EVIDENCE_SECONDS
        }

    def _recent(self) -> Mask:
        recent = self.days_ago <= RECENT_DAYS
        if self.versions and UNKNOWN_VERSION not in self.versions:
            # A version that has been gone for a full cycle no longer holds the reservation up.
            versions = self.record.slices["version"]
            for gone in set(versions[recent].tolist()) - set(versions[self.days_ago <= CYCLE_DAYS].tolist()):
                recent &= versions != gone
        return recent

    def _past_startup(self, starts: Starts, seconds: Floats, young_workload: bool) -> Mask:
        if not starts.startup_bands or (not starts.told and _is_job(self.record.hours)):
            return self.recent
        band = self.record.slices["band"]
        grown: Mask = self.recent & (band >= starts.startup_bands)
        if not young_workload and seconds @ grown < (1 - STARTUP_SHARE) * self._recent_seconds:
            return self.recent
        # What was running at an unknown age when history began may have been starting.
        sure: Mask = grown & ((band != UNKNOWN_AGE_BAND) | (self.days_ago < self.days_ago[0]))
        return sure if 2 * (seconds @ sure) > seconds @ grown else grown

    def _running_versions(self) -> list[int]:
        """Empty where history holds only one."""
        slices = self.record.slices
        if (slices["version"] == slices["version"][0]).all():
            return []
        return sorted(set(slices["version"][slices["until"] > self.record.last_seen - HOUR].tolist()))

    def mostly(self, seconds_column: str) -> bool:
        return bool(2 * float(self.record.slices[seconds_column] @ self.recent) >= self._recent_seconds)

    def level(self, histogram: Histogram, quantile: float) -> Level | None:
        """That quantile of all steady use, unless a running version or the last hours need more."""
        amount = self.use.quantile(histogram, quantile)
        if amount is None:
            return None
        source = "steady use"
        for version, own in self._use_by_version.items():
            if (own_amount := own.quantile(histogram, quantile) or 0) > amount:
                amount = own_amount
                if version != UNKNOWN_VERSION:
                    source = f"the steady use of version {self.record.name(version)}"
        describe = (CORES if histogram is Histogram.CPU else BYTES).describe
        peak = self.use.peak(histogram)
        if (plateau := self._plateau(histogram, amount)) > amount:
            return Level(plateau, peak, f"Use has stepped up to {describe(plateau)}, for longer than ever before.")
        source += ", less page cache," if histogram is Histogram.ANONYMOUS_MEMORY else ""
        return Level(amount, peak, f"{100 * quantile:g}% of {source} is at or under {describe(amount)}.")

    def _plateau(self, histogram: Histogram, amount: float) -> float:
        column = _HOURLY_MEANS.get(histogram)
        if not column or not self.record.hours[column][-1] > amount:
            return 0
        usual = self.use.quantile(histogram, USUAL_QUANTILE) or 0
        return new_plateau(self.record.hours, column, usual, starts_spike=self._starts_spike)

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


def _is_job(hours: Table) -> bool:
    """A job's first phase is its work. A service is replaced as it ends, and one long outage does not change that."""
    starts = hours["saw_start"][1:].nonzero()[0] + 1
    if len(starts) < 2:
        return False
    since, until = hours["since"], np.maximum.accumulate(hours["until"])
    within_hour = np.maximum(until[starts] - since[starts] - hours["seconds"][starts], 0)
    away = np.maximum(since[starts] - until[starts - 1], 0) + within_hour
    longest = away.max()
    return bool(away.sum() - longest > AWAY_SHARE * (until[-1] - since[0] - longest))
