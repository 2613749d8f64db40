"""Rows summed once into pieces (one run, hour and age band), from which every table is rolled up."""

import zlib
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from capacity.sizing.measures import MEANS, MINIMA, SUMS, measure_rows
from capacity.sizing.samples import Floats, Ints, Run, Samples
from capacity.sizing.tables import BAND_AGES_SECONDS, UNKNOWN_AGE_BAND, UNKNOWN_START, UNKNOWN_VERSION, Table
from capacity.units import DAY, HOUR


def run_id(run: Run) -> int:
    return zlib.crc32(f"run {run.key} {run.started_at}".encode(errors="replace"))


def version_id(version: str | None) -> int:
    return UNKNOWN_VERSION if version is None else zlib.crc32(f"version {version}".encode(errors="replace"))


def first_of_each(*keys: NDArray[np.generic]) -> Ints:
    """Where each stretch of equal keys begins."""
    begins = np.zeros(len(keys[0]), bool)
    begins[:1] = True
    for key in keys:
        begins[1:] |= key[1:] != key[:-1]
    return begins.nonzero()[0]


class Groups:
    """Some of the pieces, grouped by a key and ordered by it."""

    def __init__(self, key: Ints, members: Ints | None = None) -> None:
        self.order = (
            np.argsort(key, kind="stable") if members is None else members[np.argsort(key[members], kind="stable")]
        )
        self.first = first_of_each(key[self.order])
        self.leader = self.order[self.first]

    def reduce(self, combine: np.ufunc, values: NDArray[np.generic]) -> Floats:
        combined: Floats = combine.reduceat(values[self.order], self.first)
        return combined

    @cached_property
    def of_piece(self) -> Ints:
        """Each piece's group. Only for groups that hold every piece."""
        group = np.empty(len(self.order), np.int64)
        group[self.order] = np.repeat(np.arange(len(self.first)), np.diff(self.first, append=len(self.order)))
        return group


class Pieces:
    def __init__(self, samples: Samples) -> None:
        started_at = np.array([run.started_at for run in samples.runs], np.float64)
        # A row may begin just before its run did, since rows are aligned to the clock.
        age_seconds = np.maximum(samples.time - started_at[samples.run], 0)
        band = np.where(
            np.isnan(age_seconds), UNKNOWN_AGE_BAND, np.searchsorted(BAND_AGES_SECONDS, age_seconds, "right") - 1
        )
        hour = samples.time // HOUR
        first = first_of_each(samples.run, hour, band)

        self.rows = measure_rows(samples, age_seconds)
        self.row_counts = np.diff(first, append=len(samples))
        self.hour, self.run = hour[first], samples.run[first]
        self.day = self.hour // (DAY // HOUR)
        self.labels: dict[str, Ints] = {
            "band": band[first],
            "run": np.array([run_id(run) for run in samples.runs])[self.run],
            "version": np.array([version_id(run.version) for run in samples.runs])[self.run],
            "started_at": np.where(np.isnan(started_at), UNKNOWN_START, started_at).astype(np.int64)[self.run],
        }
        self.values = {
            "lifetime_peak_bytes": np.array([run.lifetime_peak_bytes for run in samples.runs], np.float64)[self.run]
        }
        self.weights: dict[str, Floats] = {}
        seconds = self.rows["seconds"]
        whole = np.add.reduceat(seconds, first)
        done: dict[tuple[int, np.ufunc], Floats] = {(id(seconds), np.add): whole}  # many measures share one column
        for name, values in self.rows.items():
            if name in MEANS:
                self.values[name], self.weights[name] = _weighed(values, seconds, first, whole)
                continue
            if (key := (id(values), _combiner(name))) not in done:
                done[key] = _combiner(name).reduceat(values, first)
            self.values[name] = done[key]

    def measure(self, name: str, groups: Groups) -> Floats:
        if name not in self.values:
            return np.full(len(groups.first), _absent(name))
        combined = groups.reduce(_combiner(name), self.values[name])
        if name not in MEANS:
            return combined
        weight = groups.reduce(np.add, self.weights[name])
        mean = np.divide(combined, weight, out=np.full(len(weight), np.nan), where=weight > 0)
        rounded: Floats = np.rint(mean / MEANS[name]) * MEANS[name]
        return rounded

    def table(self, layout: np.dtype[np.void], groups: Groups, **given: Floats | Ints) -> Table:
        table = np.zeros(len(groups.first), layout)
        for name in layout.names or ():
            if name in given:
                table[name] = given[name]
            elif name in self.labels:
                table[name] = self.labels[name][groups.leader]
            else:
                table[name] = self.measure(name, groups) if name in self.values else _absent(name)
        return table


def _weighed(values: Floats, seconds: Floats, first: Ints, whole_seconds: Floats) -> tuple[Floats, Floats]:
    """Each piece's sum of value times seconds, and the seconds that were measured."""
    if (unmeasured := np.isnan(values)).any():
        values, whole_seconds = (
            np.where(unmeasured, 0, values),
            np.add.reduceat(np.where(unmeasured, 0, seconds), first),
        )
    return np.add.reduceat(values * seconds, first), whole_seconds


def _absent(name: str) -> float:
    return 0 if name in SUMS else np.nan


def _combiner(name: str) -> np.ufunc:
    return np.add if name in SUMS or name in MEANS else np.fmin if name in MINIMA else np.fmax
