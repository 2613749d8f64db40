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
    stored = msgspec.msgpack.decode(unpack(FORMAT_VERSION, blob), type=_Columns)
    planes = np.frombuffer(stored.planes, np.uint8).reshape(3 + len(stored.names), 8, -1)
    zigzag = np.ascontiguousarray(planes.transpose(0, 2, 1)).view("<i8")[:, :, 0]
    table = np.cumsum((zigzag >> 1) ^ -(zigzag & 1), axis=1)
    steps = np.where(table[3:] == UNMEASURED, np.nan, table[3:])
    values = {name: column * CHART_COLUMNS[name].step for name, column in zip(stored.names, steps, strict=True)}
    return Samples(stored.runs, table[0], table[1], table[2], values)
