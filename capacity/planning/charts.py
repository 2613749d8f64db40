"""Many stored charts at once, each as a row of its steps, which is quicker than decoding them one by one."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from capacity.history.codec import UNMEASURED, decode_charts
from capacity.history.rollup import CHART_COLUMNS, STORED_STEP_SECONDS
from capacity.packing.usage import Amounts
from capacity.sizing.samples import Ints
from capacity.units import DAY, MINUTE

STEPS_PER_DAY = DAY // STORED_STEP_SECONDS
CHARTS_AT_ONCE = 100  # so that their columns stay in the processor's cache
JITTER = 0.1  # of a step
SMOOTHED_STEPS = 13
Key = TypeVar("Key")


class Charts(NamedTuple):
    """NaN is unmeasured. A sample that is longer than a step fills each step of its day that it covers."""

    values: dict[str, Amounts]
    seconds: Amounts  # of all instances, and 0 where none was measured
    is_coarse: list[bool]  # it has samples of over a minute

    def instances(self) -> Amounts:
        """Long samples fall unevenly into steps, and two in one step are not two instances, so those are smoothed."""
        counts = self.seconds / np.float32(STORED_STEP_SECONDS)
        coarse = counts[self.is_coarse]
        counts[self.is_coarse] = (coarse > 0) * _nearby(coarse) / np.maximum(_nearby(np.sign(coarse)), 1)
        return counts


def _nearby(rows: Amounts) -> Amounts:
    padded = np.pad(rows, ((0, 0), (SMOOTHED_STEPS // 2,) * 2))
    sums: Amounts = np.sum([padded[:, shift : shift + STEPS_PER_DAY] for shift in range(SMOOTHED_STEPS)], axis=0)
    return sums


def read_charts(
    rows: Iterable[tuple[Key, bytes | memoryview]], names: Sequence[str]
) -> Iterator[tuple[list[Key], Charts]]:
    """In batches, each with the keys of its rows."""
    remaining = iter(rows)
    while batch := list(islice(remaining, CHARTS_AT_ONCE)):
        yield [key for key, _ in batch], _decode([blob for _, blob in batch], names)


def _decode(blobs: list[bytes | memoryview], names: Sequence[str]) -> Charts:
    lengths, (time, seconds, span, *columns) = decode_charts(blobs, ["span_seconds", *names])
    step = time // STORED_STEP_SECONDS % STEPS_PER_DAY
    cell = np.repeat(np.arange(len(blobs)) * STEPS_PER_DAY, lengths) + step
    reach = np.maximum(np.ceil(span / STORED_STEP_SECONDS - JITTER), 1).astype(np.int64)
    further = np.minimum(reach, STEPS_PER_DAY - step) - 1
    point = np.repeat(np.arange(len(cell)), further)
    later_cell = cell[point] + np.arange(len(point)) - (further.cumsum() - further)[point] + 1

    def grid(values: Amounts, empty: float, combine: np.ufunc) -> Amounts:
        cells = np.full(len(blobs) * STEPS_PER_DAY, empty, np.float32)
        cells[cell] = values
        combine.at(cells, later_cell, values[point])
        return cells.reshape(len(blobs), STEPS_PER_DAY)

    return Charts(
        {name: grid(_amounts(name, steps), np.nan, np.fmax) for name, steps in zip(names, columns, strict=True)},
        grid((seconds / reach).astype(np.float32), 0, np.add),
        (np.maximum.reduceat(span, lengths.cumsum() - lengths) > MINUTE).tolist(),
    )


def _amounts(name: str, steps: Ints) -> Amounts:
    amounts = (steps * CHART_COLUMNS[name].step).astype(np.float32)
    amounts[steps == UNMEASURED] = np.nan
    return amounts
