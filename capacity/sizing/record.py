"""A workload's digests joined into one set of tables."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from capacity.sizing import tables
from capacity.sizing.advice import Ask, Use
from capacity.sizing.digest import Declared, Digest
from capacity.sizing.policies import POLICIES
from capacity.sizing.tables import Table, highest
from capacity.units import DAY

WINDOW_DAYS = POLICIES["balanced"].window_days


class Record:
    """The window ends at the last day that has data, so a workload that pauses does not lose its peaks.

    A policy's window only decides which peaks and kills count, so that all policies judge the same steady state.
    """

    def __init__(self, digests: Sequence[Digest], peak_days: int = WINDOW_DAYS) -> None:
        by_day = {digest.day: digest for digest in digests}
        self.digests = [by_day[day] for day in sorted(by_day)] if len(by_day) == len(digests) else _distinct(digests)
        window, peak_window = self._last(WINDOW_DAYS), self._last(peak_days)

        self.slices = _join(tables.SLICE, (digest.slices for digest in window))
        self.cells = _join(tables.CELL, (digest.cells for digest in window))
        self.runs = _join(tables.RUN, (digest.runs for digest in window))
        self.starts = _join(tables.START_POINT, (digest.starts for digest in self.digests))
        self.hours = _hours(window)
        self.peak_hours = self.hours if len(peak_window) == len(window) else _hours(peak_window)
        self.first_peak_day = peak_window[0].day
        self.last_seen = int(self.hours["until"].max())
        self.memory_peak_bytes = highest(self.peak_hours["memory_peak_bytes"])

        slice_counts = np.array([len(digest.slices) // tables.SLICE.itemsize for digest in window])
        cell_counts = [len(digest.cells) // tables.CELL.itemsize for digest in window]
        self.slice_of_cell = np.repeat(np.cumsum(slice_counts) - slice_counts, cell_counts) + self.cells["slice"]

    def _last(self, days: int) -> list[Digest]:
        first_day = self.digests[-1].day - days
        if self.digests[0].day >= first_day:
            return self.digests
        return [digest for digest in self.digests if digest.day >= first_day]

    def slices_from(self, day: int) -> Table:
        """Also those before the window."""
        return _join(tables.SLICE, (digest.slices for digest in self.digests if digest.day >= day))

    def cpu_peak_cores(self) -> float:
        return highest(self.slices_from(self.first_peak_day)["cpu_peak_cores"])

    def name(self, identifier: int) -> str:
        return next((digest.names[identifier] for digest in self.digests if identifier in digest.names), "unknown")

    def latest_ask(self) -> Ask:
        cpu = _latest(digest.cpu_ask for digest in self.digests)
        memory = _latest(digest.memory_ask for digest in self.digests)
        return Ask(cpu.reservation, cpu.limit, _whole(memory.reservation), _whole(memory.limit))

    def use(self) -> Use:
        memory_bytes = self._last_days_mean("memory_mean_bytes")
        cpu_cores = self._last_days_mean("cpu_cores")
        return Use(
            None if cpu_cores is None else round(cpu_cores, 4),
            _whole(memory_bytes),
            None if memory_bytes is None else _whole(self.memory_peak_bytes),
        )

    def _last_days_mean(self, column: str) -> float | None:
        measured = (self.hours[column] >= 0).nonzero()[0]
        if not len(measured):
            return None
        until = self.hours["until"][measured]
        rows = measured[until > until[-1] - DAY]
        seconds = self.hours["seconds"][rows].astype(np.float64)
        return float(self.hours[column][rows] @ seconds / seconds.sum())


def _distinct(digests: Sequence[Digest]) -> list[Digest]:
    """Sorted by content too, so that the order given never matters and a repeated import counts once."""
    unique = {(digest.day, digest.hours, digest.runs, digest.slices, digest.cells): digest for digest in digests}
    return [unique[key] for key in sorted(unique)]


def _join(layout: np.dtype[np.void], packed: Iterable[bytes]) -> Table:
    return np.frombuffer(b"".join(packed), layout)


def _hours(digests: list[Digest]) -> Table:
    hours = _join(tables.HOUR_ROW, (digest.hours for digest in digests))
    if len({digest.day for digest in digests}) == len(digests):
        return hours
    return hours[np.argsort(hours["since"], kind="stable")]


def _latest(asks: Iterable[Declared | None]) -> Declared:
    return max(filter(None, asks), key=lambda ask: ask.time, default=Declared(0, None, None))


def _whole(amount: float | None) -> int | None:
    return None if amount is None else math.ceil(amount)
