"""One workload's UTC day, boiled down to what sizing needs after the samples have gone."""

import msgspec
import numpy as np

from capacity.sizing import rollup
from capacity.sizing.blobs import pack, unpack
from capacity.sizing.pieces import Pieces, run_id, version_id
from capacity.sizing.samples import Ints, Samples
from capacity.units import DAY

FORMAT_VERSION = 1


class Declared(msgspec.Struct, frozen=True, array_like=True):
    """The last ask of the day for one resource."""

    time: int
    reservation: float | None
    limit: float | None


class Digest(msgspec.Struct, frozen=True, array_like=True):
    """The tables of `tables.py` stay packed, since joining bytes is far quicker than joining arrays."""

    day: int
    names: dict[int, str]  # of the runs and versions in the tables
    cpu_ask: Declared | None
    memory_ask: Declared | None
    slices: bytes
    cells: bytes
    hours: bytes
    runs: bytes
    starts: bytes

    def to_bytes(self) -> bytes:
        return pack(FORMAT_VERSION, msgspec.msgpack.encode(self), read_often=True)

    @classmethod
    def from_bytes(cls, blob: bytes | memoryview) -> "Digest":
        return _decoder.decode(unpack(FORMAT_VERSION, blob))


_decoder = msgspec.msgpack.Decoder(Digest)


def digest_days(samples: Samples) -> dict[int, Digest]:
    """A digest for each UTC day, counted from 1970. Each depends on its own day's rows alone."""
    if not len(samples):
        return {}
    pieces = Pieces(samples)
    days = np.unique(pieces.day)
    slices, cells = rollup.slices_and_cells(pieces)
    runs, starts = rollup.runs(pieces), rollup.starts(pieces)
    names = _names(samples, slices, runs, starts)
    started_at = pieces.labels["started_at"].repeat(pieces.row_counts)
    # Of rows at the same time, the newest run's comes last: in a rollout it holds the new ask.
    order = np.arange(len(samples)) if len(samples.runs) == 1 else np.lexsort((started_at, samples.time))
    cpu_asks = _last_asks(samples, order, days, "cpu_ask_cores", "cpu_limit_cores")
    memory_asks = _last_asks(samples, order, days, "memory_ask_bytes", "memory_limit_bytes")
    packed = (daily.split(days) for daily in (slices, cells, rollup.hours(pieces), runs, starts))
    return {
        day: Digest(day, names.get(day, {}), cpu_asks.get(day), memory_asks.get(day), *tables)
        for day, *tables in zip(days.tolist(), *packed, strict=True)
    }


def _names(samples: Samples, slices: rollup.Daily, *by_run: rollup.Daily) -> dict[int, dict[int, str]]:
    known = {run_id(run): run.key for run in samples.runs}
    known |= {version_id(run.version): run.version for run in samples.runs if run.version is not None}
    names: dict[int, dict[int, str]] = {}
    for daily, column in [(slices, "version"), *((daily, "run") for daily in by_run)]:
        for day, identifier in zip(daily.day.tolist(), daily.table[column].tolist(), strict=True):
            if identifier in known:
                names.setdefault(day, {})[identifier] = known[identifier]
    return names


def _last_asks(
    samples: Samples, order: Ints, days: Ints, reservation_name: str, limit_name: str
) -> dict[int, Declared]:
    reservation, limit = samples.column(reservation_name), samples.column(limit_name)
    declared = order[~(np.isnan(reservation) & np.isnan(limit))[order]]
    last_of_day = samples.time[declared].searchsorted((days + 1) * DAY) - 1
    rows = declared[last_of_day[last_of_day >= 0]]
    columns = (column[rows].tolist() for column in (samples.time, reservation, limit))
    return {
        time // DAY: Declared(time, reserved if reserved > 0 else None, most if most > 0 else None)
        for time, reserved, most in zip(*columns, strict=True)
    }
