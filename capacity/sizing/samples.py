"""One workload's use as columns: what agents, files and stored history all turn into."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from capacity.units import DAY, MIB

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


class Column(NamedTuple):
    step: float  # the precision that history keeps
    combine: Literal["mean", "max", "sum"]
    ceiling: float  # anything above is a mistake


MAX_CORES, MAX_BYTES = 100_000, 2**50

COLUMNS = {
    "cpu_cores": Column(0.001, "mean", MAX_CORES),
    "cpu_peak_cores": Column(0.001, "max", MAX_CORES),
    "memory_mean_bytes": Column(MIB, "mean", MAX_BYTES),
    "memory_peak_bytes": Column(MIB, "max", MAX_BYTES),  # a usage file's `memory_bytes`
    "memory_anon_bytes": Column(MIB, "max", MAX_BYTES),
    "memory_cache_bytes": Column(MIB, "max", MAX_BYTES),
    "cpu_throttled_ratio": Column(0.001, "mean", 1),
    "cpu_pressure_ratio": Column(0.001, "mean", 1),
    "memory_pressure_ratio": Column(0.001, "mean", 1),
    "oom_kills": Column(1, "sum", 1e9),
    "scraped": Column(1, "max", 1),  # 1 where memory is the highest of occasional readings, which miss short peaks
    "cpu_ask_cores": Column(0.001, "max", MAX_CORES),
    "cpu_limit_cores": Column(0.001, "max", MAX_CORES),
    "memory_ask_bytes": Column(1, "max", MAX_BYTES),
    "memory_limit_bytes": Column(1, "max", MAX_BYTES),  # NaN is no limit; readers of files fill in the ask
}


def to_steps(values: Floats, column: Column) -> Floats:
    """Whole steps, with maxima rounded up so that no peak is ever understated."""
    steps = values / column.step
    # Fractional steps carry float noise: 0.007 cores must not become 8 millicores.
    noise = steps * 1e-7 if column.step < 1 else 0
    rounded: Floats = np.ceil(steps - noise) if column.combine == "max" else np.rint(steps)
    return rounded


class Run(NamedTuple):
    """An instance. Runs with the same key and start are the same run."""

    key: str
    started_at: int | None = None
    version: str | None = None
    node: str | None = None
    lifetime_peak_bytes: int | None = None


@dataclass(frozen=True)
class Samples:
    """Rows sorted by run and then time, with no repeats. A row covers `seconds` from `time` on.

    `values` holds only the columns that were measured at all, and NaN where a row lacks one.
    """

    runs: Sequence[Run]
    run: Ints  # indexes `runs`
    time: Ints
    seconds: Ints
    values: dict[str, Floats]

    def __len__(self) -> int:
        return len(self.time)

    def column(self, name: str) -> Floats:
        return self.values[name] if name in self.values else np.full(len(self), np.nan)

    def take(self, rows: NDArray[np.bool_] | Ints) -> "Samples":
        """Those rows, and only the runs that they belong to."""
        run = self.run[rows]
        kept = np.bincount(run, minlength=len(self.runs)) > 0
        return Samples(
            [self.runs[index] for index in np.flatnonzero(kept).tolist()],
            (np.cumsum(kept) - 1)[run],
            self.time[rows],
            self.seconds[rows],
            {name: values[rows] for name, values in self.values.items()},
        )

    def rows_by_day(self) -> Iterator[tuple[int, Ints]]:
        """By UTC day, counted from 1970."""
        day = self.time // DAY
        order = np.argsort(day, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(day[order])) + 1) if len(self) else ():
            yield int(day[rows[0]]), rows

    def rounded(self) -> "Samples":
        """As history would give them back."""
        return replace(
            self,
            values={name: to_steps(values, COLUMNS[name]) * COLUMNS[name].step for name, values in self.values.items()},
        )


def merge(parts: Sequence[Samples]) -> Samples:
    """All the rows, in order. Of rows for one run and time the highest values stay, so order and repeats don't matter.

    The parts themselves may be unsorted and hold repeats.
    """
    known: dict[tuple[str, int], Run] = {}
    for run in (run for part in parts for run in part.runs):
        known[_identity(run)] = _combine(known.get(_identity(run), run), run)
    position = {identity: index for index, identity in enumerate(sorted(known))}
    empty = [np.empty(0, np.int64)]
    run_index = np.concatenate(
        empty + [np.array([position[_identity(run)] for run in part.runs], np.int64)[part.run] for part in parts]
    )
    time = np.concatenate(empty + [part.time for part in parts])
    order = np.lexsort((time, run_index))
    run_index, time = run_index[order], time[order]
    first = np.flatnonzero((np.diff(run_index, prepend=-1) != 0) | (np.diff(time, prepend=-1) != 0))
    names = sorted({name for part in parts for name in part.values})
    return Samples(
        [known[identity] for identity in position],
        run_index[first],
        time[first],
        np.maximum.reduceat(np.concatenate(empty + [part.seconds for part in parts])[order], first),
        {name: np.fmax.reduceat(np.concatenate([part.column(name) for part in parts])[order], first) for name in names},
    )


def _identity(run: Run) -> tuple[str, int]:
    return run.key, -1 if run.started_at is None else run.started_at


def _combine(one: Run, other: Run) -> Run:
    if one == other:
        return one
    pairs = zip(one, other, strict=True)
    return Run._make(max((value for value in pair if value is not None), default=None) for pair in pairs)
