"""Quantiles of some slices' use, read from their cells."""

from functools import cache

import numpy as np

from capacity.sizing.record import Record
from capacity.sizing.samples import Floats
from capacity.sizing.tables import Histogram, Mask, highest

_HISTOGRAMS = len(Histogram)
_upper_edge = cache(Histogram.upper_edge)


class Cells:
    """A record's cells, with each slice's time weighted."""

    def __init__(self, record: Record, slice_weights: Floats) -> None:
        self.record = record
        self.index = record.cells["bucket"].astype(np.int64) * _HISTOGRAMS + record.cells["histogram"]
        self.weights = slice_weights.take(record.slice_of_cell) * record.cells["seconds"]
        self.buckets = int(np.maximum.reduce(self.index, initial=0)) // _HISTOGRAMS + 1


class Distribution:
    def __init__(self, cells: Cells, slices: Mask) -> None:
        self._table, self._slices = cells.record.slices, slices
        weights = cells.weights * slices.take(cells.record.slice_of_cell)
        totals = np.bincount(cells.index, weights, cells.buckets * _HISTOGRAMS)
        self._cumulative = totals.reshape(-1, _HISTOGRAMS).T.cumsum(1)
        self._peaks: dict[Histogram, float] = {}

    def peak(self, histogram: Histogram) -> float:
        if histogram not in self._peaks:
            self._peaks[histogram] = highest(self._table[histogram.column][self._slices])
        return self._peaks[histogram]

    def quantile(self, histogram: Histogram, quantile: float) -> float | None:
        """Within a bucket's width of the exact one, and never above the peak."""
        cumulative = self._cumulative[int(histogram)]
        wanted = quantile * cumulative.item(-1)
        if not wanted:
            return None
        bucket = int(cumulative.searchsorted(wanted))
        below = cumulative.item(bucket - 1) if bucket else 0
        top = min(_upper_edge(histogram, bucket), self.peak(histogram))
        bottom = min(_upper_edge(histogram, bucket - 1), top)
        return float(bottom + (top - bottom) * (wanted - below) / (cumulative.item(bucket) - below))
