"""Many stored charts at once, each as a row of its steps, which is quicker than decoding them one by one."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np

from capacity.history.codec import FORMAT_VERSION, UNMEASURED, _Columns
from capacity.history.rollup import CHART_COLUMNS, STORED_STEP_SECONDS
from capacity.packing.usage import Amounts
from capacity.sizing.blobs import unpack
from capacity.sizing.samples import Ints
from capacity.units import DAY, MINUTE

STEPS_PER_DAY = DAY // STORED_STEP_SECONDS
CHARTS_AT_ONCE = 100  # so that their columns stay in the processor's cache
JITTER = 0.1  # of a step
SMOOTHED_STEPS = 13
Key = TypeVar("Key")
_decoder = msgspec.msgpack.Decoder(_Columns)


class Charts(NamedTuple):
    """NaN is unmeasured. A sample that is longer than a step fills each step of its day that it covers."""

    values: dict[str, Amounts]
    seconds: Amounts  # of all instances, and 0 where none was measured
    is_coarse: list[bool]  # it has samples of over a minute

    def instances(self) -> Amounts:
        """Long samples fall unevenly into steps, and two in one step are not two instances, so those are smoothed."""
        counts = self.seconds / STORED_STEP_SECONDS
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
    lengths, (time, seconds, span, *columns) = _points(blobs, ["span_seconds", *names])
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


def _points(blobs: list[bytes | memoryview], names: list[str]) -> tuple[Ints, Ints]:
    """The length of each chart; and the time, seconds and named columns of all, end to end, as `codec` stores them."""
    parts = [_planes(_decoder.decode(unpack(FORMAT_VERSION, blob)), names) for blob in blobs]
    lengths = np.array([part.shape[2] for part in parts])
    planes = np.concatenate(parts, axis=2)
    zigzag = np.zeros((len(planes), planes.shape[2], 8), np.uint8)
    for column, byte in np.argwhere(planes.max(axis=2)).tolist():
        zigzag[column, :, byte] = planes[column, byte]
    packed = zigzag.view("<i8")[:, :, 0]
    differences = (packed >> 1) ^ -(packed & 1)
    first = lengths.cumsum() - lengths
    differences[:, first[1:]] -= np.add.reduceat(differences, first, axis=1)[:, :-1]  # each chart starts from zero
    return lengths, differences.cumsum(axis=1)


def _planes(stored: _Columns, names: list[str]) -> np.typing.NDArray[np.uint8]:
    rows = [3 + stored.names.index(name) if name in stored.names else 0 for name in names]
    planes = np.frombuffer(stored.planes, np.uint8).reshape(3 + len(stored.names), 8, -1).take([1, 2, *rows], axis=0)
    for position, row in enumerate(rows, 2):
        if not row:
            planes[position, 0, 0] = 1  # a chart has one run, so row 0 is zeros; this makes them all UNMEASURED
    return planes
