"""Recorded use, on one clock for all workloads, so that those that peak together count together."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from capacity.units import DAY

Amounts = NDArray[np.float32]


@dataclass(frozen=True)
class Start:
    """The most that one instance takes while it starts. `None` is that no start has been seen."""

    cpu_cores: float | None
    memory_bytes: int | None


@dataclass(frozen=True)
class Usage:
    """A row for each workload and a column for each step, of one instance. NaN is unmeasured."""

    rows: Mapping[str, int]  # by `TaskAsk.workload`
    since: int
    step_seconds: int  # divides a day
    cpu_cores: Amounts  # means
    memory_bytes: Amounts  # peaks
    starts: Mapping[str, Start] = field(default_factory=dict)

    @cached_property
    def steps(self) -> NDArray[np.intp]:
        """The columns in which anything was measured."""
        highest = [np.fmax.reduce(table, axis=0, initial=np.nan) for table in (self.cpu_cores, self.memory_bytes)]
        return np.flatnonzero(~np.isnan(highest).all(axis=0))

    @cached_property
    def cpu(self) -> "Recording":
        return Recording(self.cpu_cores, self.steps, DAY // self.step_seconds)

    @cached_property
    def memory(self) -> "Recording":
        return Recording(self.memory_bytes, self.steps, DAY // self.step_seconds)


class Recording:
    """One resource of a `Usage` at its `steps`, with what every replay needs to fill its gaps."""

    def __init__(self, table: Amounts, steps: NDArray[np.intp], steps_per_day: int) -> None:
        self._table = table
        unbroken = len(steps) and steps[-1] - steps[0] == len(steps) - 1
        self._steps = slice(steps[0], steps[-1] + 1) if unbroken else steps  # a slice copies nothing
        self._time_of_day = steps % steps_per_day
        self._highest_day = np.full((len(table), steps_per_day), np.nan, np.float32)
        for first in range(0, table.shape[1], steps_per_day):
            day = table[:, first : first + steps_per_day]
            so_far = self._highest_day[:, : day.shape[1]]
            np.fmax(so_far, day, out=so_far)
        self.peaks: list[float] = np.fmax.reduce(self._highest_day, axis=1).tolist()  # NaN with no history
        # The share of the steps for whose time of day a row has a measurement.
        weights = np.bincount(self._time_of_day, minlength=steps_per_day)
        self.known_shares: list[float] = (~np.isnan(self._highest_day) @ weights / max(len(steps), 1)).tolist()

    def of_service(self, row: int, ask: float) -> Amounts:
        """A gap takes the most that was used at that time of day, or else the ask, if the peak is not above it."""
        use = self._table[row, self._steps]
        gaps = np.isnan(use).nonzero()[0]
        if len(gaps):
            day = self._highest_day[row]
            use = use.copy()
            use[gaps] = np.where(np.isnan(day), max(ask, self.peaks[row]), day)[self._time_of_day[gaps]]
        return use

    def of_runs(self, row: int) -> Amounts:
        """Of a task that runs now and then, and uses nothing in between."""
        return np.fmax(self._table[row, self._steps], 0)
