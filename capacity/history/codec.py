"""How uploads and columns are stored."""

import msgspec
import numpy as np

from capacity.history.rollup import CHART_COLUMNS
from capacity.protocol import Batch
from capacity.sizing.blobs import pack, unpack
from capacity.sizing.samples import Ints, Run, Samples, to_steps

FORMAT_VERSION = 1
UNMEASURED = -1


class _Columns(msgspec.Struct, array_like=True):
    """The run, time and seconds, and then the named columns, in whole steps."""

    runs: list[Run]
    names: list[str]
    # Zigzagged differences, with equally significant bytes together, since most of them are zero.
    planes: bytes


_decoder = msgspec.msgpack.Decoder(_Columns)


def encode_batch(json: bytes) -> bytes:
    return pack(FORMAT_VERSION, json)


def decode_batch(blob: bytes | memoryview) -> Batch:
    return msgspec.json.decode(unpack(FORMAT_VERSION, blob), type=Batch)


def encode_days(samples: Samples) -> dict[int, bytes]:
    """A blob for each UTC day, counted from 1970. Each depends on its own day's rows alone."""
    names = sorted(samples.values)
    table = np.empty((3 + len(names), len(samples)), "<i8")
    table[:3] = samples.run, samples.time, samples.seconds
    for row, name in enumerate(names, 3):
        table[row] = np.fmax(to_steps(samples.values[name], CHART_COLUMNS[name]), UNMEASURED)
    return {day: _encode(samples, names, table.take(rows, axis=1)) for day, rows in samples.rows_by_day()}


def _encode(samples: Samples, names: list[str], table: Ints) -> bytes:
    differences = table.copy()
    differences[:, 1:] -= table[:, :-1]
    # Runs are numbered afresh, so that a day holds its own only.
    differences[0] = differences[0] != 0
    differences[0, 0] = 0
    present = [table[0, 0], *table[0, differences[0] == 1]]
    zigzag = (differences << 1) ^ (differences >> 63)
    planes = zigzag.view(np.uint8).reshape(len(table), -1, 8).transpose(0, 2, 1).tobytes()
    return pack(FORMAT_VERSION, msgspec.msgpack.encode(_Columns([samples.runs[run] for run in present], names, planes)))


def decode_samples(blob: bytes | memoryview) -> Samples:
    stored = _decoder.decode(unpack(FORMAT_VERSION, blob))
    planes = np.frombuffer(stored.planes, np.uint8).reshape(3 + len(stored.names), 8, -1)
    zigzag = np.ascontiguousarray(planes.transpose(0, 2, 1)).view("<i8")[:, :, 0]
    table = np.cumsum((zigzag >> 1) ^ -(zigzag & 1), axis=1)
    steps = np.where(table[3:] == UNMEASURED, np.nan, table[3:])
    values = {name: column * CHART_COLUMNS[name].step for name, column in zip(stored.names, steps, strict=True)}
    return Samples(stored.runs, table[0], table[1], table[2], values)


def decode_charts(blobs: list[bytes | memoryview], names: list[str]) -> tuple[Ints, Ints]:
    """The length of each chart; and the time, seconds and named columns of all, end to end and in whole steps."""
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
