"""How uploads and columns are stored. Every blob begins with its format version."""

import msgspec
import numpy as np
import zstandard

from capacity.history.rollup import CHART_COLUMNS
from capacity.protocol import Batch
from capacity.sizing.samples import Run, Samples, to_steps

VERSION = b"\x01"
UNMEASURED = -1


class _Columns(msgspec.Struct, array_like=True):
    runs: list[Run]
    names: list[str]
    planes: bytes


def encode_batch(json: bytes) -> bytes:
    return _pack(json)


def decode_batch(blob: bytes | memoryview) -> Batch:
    return msgspec.json.decode(_unpack(blob), type=Batch)


def encode_samples(samples: Samples) -> bytes:
    """Whole steps, as zigzagged differences, with equally significant bytes together: most of them are zero."""
    table = np.empty((3 + len(samples.values), len(samples)), "<i8")
    table[:3] = samples.run, samples.time, samples.seconds
    for row, (name, values) in enumerate(sorted(samples.values.items()), 3):
        table[row] = np.fmax(to_steps(values, CHART_COLUMNS[name]), UNMEASURED)
    table[:, 1:] -= table[:, :-1].copy()
    zigzag = (table << 1) ^ (table >> 63)
    planes = zigzag.view(np.uint8).reshape(len(table), -1, 8).transpose(0, 2, 1).tobytes()
    return _pack(msgspec.msgpack.encode(_Columns(list(samples.runs), sorted(samples.values), planes)))


def decode_samples(blob: bytes | memoryview) -> Samples:
    stored = msgspec.msgpack.decode(_unpack(blob), type=_Columns)
    planes = np.frombuffer(stored.planes, np.uint8).reshape(3 + len(stored.names), 8, -1)
    zigzag = np.ascontiguousarray(planes.transpose(0, 2, 1)).view("<i8")[:, :, 0]
    table = np.cumsum((zigzag >> 1) ^ -(zigzag & 1), axis=1)
    steps = np.where(table[3:] == UNMEASURED, np.nan, table[3:])
    values = {name: column * CHART_COLUMNS[name].step for name, column in zip(stored.names, steps, strict=True)}
    return Samples(stored.runs, table[0], table[1], table[2], values)


def _pack(content: bytes) -> bytes:
    return VERSION + zstandard.compress(content)


def _unpack(blob: bytes | memoryview) -> bytes:
    if blob[:1] != VERSION:
        raise ValueError(f"history is stored in format {blob[0]}, which this release cannot read. Upgrade Trimtab.")
    return zstandard.decompress(blob[1:])
