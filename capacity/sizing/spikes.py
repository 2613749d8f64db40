"""Finds each start's spike by comparing it with its own later life, which no release or daily cycle distorts."""

import numpy as np

from capacity.sizing.pieces import first_of_each
from capacity.sizing.samples import Floats, Ints
from capacity.sizing.tables import BAND_AGES_SECONDS, GROWN_BAND, Mask, Table
from capacity.units import HOUR, MIB, MINUTE

LONGEST_SECONDS = 2 * HOUR  # of a startup
PAUSE_SECONDS = 2 * MINUTE  # a start may wait this long, or as long as it has taken so far, and then go on
CLIMBING_FACTOR = 1.05  # memory that passes all before it by this much is still loading
# A spike stands above the settled level by a factor and an amount. CPU is the noisier.
CPU_SPIKE_FACTOR, CPU_SPIKE_CORES = 1.5, 0.05
MEMORY_SPIKE_FACTOR, MEMORY_SPIKE_BYTES = 1.2, 8 * MIB
AGES_SECONDS = BAND_AGES_SECONDS[:GROWN_BAND].astype(np.float64)
_SECOND_HOUR, _THIRD_HOUR = AGES_SECONDS.searchsorted([HOUR, LONGEST_SECONDS]).tolist()
_COLUMNS = ("age_until_seconds", "cpu_cores", "cpu_high_cores", "memory_peak_bytes")


class StartGrid:
    """The starts that were seen from their beginning: a row each, newest first, and a column for each age band."""

    def __init__(self, points: Table) -> None:
        # One number that orders by start, and tells apart runs that started in the same second.
        key = -(points["started_at"] << 30) - (points["run"] >> 2)
        beginnings = points["saw_start"].nonzero()[0]
        beginnings = beginnings[key[beginnings].argsort(kind="stable")]
        beginnings = beginnings[first_of_each(key[beginnings])]
        keys = key[beginnings]
        self.started_at: Ints = points["started_at"][beginnings]
        self.version: Ints = points["version"][beginnings].astype(np.int64)
        # Points of any other run go to a spare row.
        row = keys.searchsorted(key)
        row[np.concatenate((keys, [0]))[row] != key] = len(keys)
        cell = row * GROWN_BAND + points["band"]
        grid = np.full((len(_COLUMNS), (len(keys) + 1) * GROWN_BAND), np.nan)
        for values, column in zip(grid, _COLUMNS, strict=True):
            np.fmax.at(values, cell, points[column].astype(np.float64))
        self._grid = grid.reshape(len(_COLUMNS), -1, GROWN_BAND)[:, :-1]
        self.age_until_seconds, self.cpu_cores, self.cpu_high_cores, self.memory_peak_bytes = self._grid
        self.followed_seconds: Floats = np.fmax.reduce(self.age_until_seconds, 1)

    def __len__(self) -> int:
        return len(self.started_at)

    def spike_bands(self) -> Ints:
        """How many bands each spike takes. 0 where there is none, or it has not settled for as long as it took."""
        half_seconds = self._half_seconds()[:, None]
        later = (half_seconds <= AGES_SECONDS) & (2 * half_seconds > AGES_SECONDS)
        high = _stands_out(self.cpu_cores, self.memory_peak_bytes, _upper_median(self._grid[2:], later))
        if not high.any():
            return np.zeros(len(self), np.int64)
        high &= self._under_way(high)
        bands: Ints = (high * np.arange(1, GROWN_BAND + 1)).max(1)
        bands[(high & later).any(1)] = 0
        return bands

    def _half_seconds(self) -> Floats:
        """Where later life begins: after an hour, or after two if the second hour stands out from those after it."""
        after = np.fmax.reduce(self._grid[2:, :, _THIRD_HOUR:], 2)
        slow = _stands_out(self.cpu_cores[:, _SECOND_HOUR], self.memory_peak_bytes[:, _SECOND_HOUR], after)
        return np.minimum(self.followed_seconds / 2, HOUR + HOUR * slow)

    def _under_way(self, high: Mask) -> Mask:
        """Until the first pause that is too long."""
        memory = self.memory_peak_bytes
        active = high.copy()
        active[:, 1:] |= memory[:, 1:] > CLIMBING_FACTOR * np.fmax.accumulate(memory, 1)[:, :-1]
        active_until = np.maximum.accumulate(np.where(active, self.age_until_seconds, 0), 1)[:, :-1]
        begun = np.fmax.accumulate(self.age_until_seconds, 1)[:, :-1] > 0
        paused = np.zeros(high.shape, bool)
        paused[:, 1:] = begun & (active_until + np.maximum(active_until, PAUSE_SECONDS) < AGES_SECONDS[1:])
        return ~np.logical_or.accumulate(paused, 1)


def _stands_out(cpu_cores: Floats, memory_bytes: Floats, settled: Floats) -> Mask:
    cpu_above = cpu_cores > CPU_SPIKE_FACTOR * settled[0] + CPU_SPIKE_CORES
    above: Mask = cpu_above | memory_stands_out(memory_bytes, settled[1])
    return above


def memory_stands_out(memory_bytes: Floats, settled_bytes: Floats) -> Mask:
    return memory_bytes > MEMORY_SPIKE_FACTOR * settled_bytes + MEMORY_SPIKE_BYTES


def _upper_median(resources: Floats, bands: Mask) -> Floats:
    """Of each resource and start, over the bands that were measured."""
    values = np.where(bands, resources, np.nan).reshape(-1, GROWN_BAND)
    values.sort()
    middle: Floats = values[np.arange(len(values)), (values >= 0).sum(1) // 2]
    return middle.reshape(len(resources), -1, 1)
