"""From pieces to a digest's tables, for all days at once. No table grows with the number of runs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capacity.sizing import tables
from capacity.sizing.pieces import Groups, Pieces, first_of_each
from capacity.sizing.samples import Floats, Ints
from capacity.sizing.tables import FLOORS_PER_RUN, GROWN_BAND, UNKNOWN_VERSION, Histogram, Mask, Table

VERSIONS_PER_DAY = 3  # the old, the new and a canary; earlier ones are pooled
BAND_BITS, ID_BITS = 5, 32


class Daily(NamedTuple):
    """A table ordered by day."""

    table: Table
    day: Ints

    def split(self, days: Ints) -> list[bytes]:
        raw = self.table.tobytes()
        ends = (np.searchsorted(self.day, days, "right") * self.table.itemsize).tolist()
        return [raw[begin:end] for begin, end in zip([0, *ends], ends, strict=False)]


def hours(pieces: Pieces) -> Daily:
    groups = Groups(pieces.hour)
    return Daily(pieces.table(tables.HOUR_ROW, groups), pieces.day[groups.leader])


def slices_and_cells(pieces: Pieces) -> tuple[Daily, Daily]:
    version = _latest_versions(pieces)
    groups = Groups((pieces.day << ID_BITS | version) << BAND_BITS | pieces.labels["band"])
    day = pieces.day[groups.leader]
    slices = pieces.table(tables.SLICE, groups, version=version[groups.leader])
    return Daily(slices, day), _cells(pieces, np.repeat(groups.of_piece, pieces.row_counts), day)


def _latest_versions(pieces: Pieces) -> Ints:
    version = pieces.labels["version"]
    if (version == version[0]).all():
        return version
    groups = Groups(pieces.day << ID_BITS | version)
    kept = _top(pieces.day[groups.leader], (pieces.measure("until", groups), VERSIONS_PER_DAY))
    return np.where(kept[groups.of_piece], version, UNKNOWN_VERSION)


def _cells(pieces: Pieces, slice_of_row: Ints, day_of_slice: Ints) -> Daily:
    parts = [
        _histogram_cells(pieces, histogram, slice_of_row) for histogram in Histogram if histogram.column in pieces.rows
    ]
    slice_index = np.concatenate([np.empty(0, np.int64), *(index for index, _ in parts)])
    order = slice_index.argsort(kind="stable")
    cells = np.concatenate([np.empty(0, tables.CELL), *(cells for _, cells in parts)]).take(order)
    slice_index = slice_index[order]
    cells["slice"] = (np.arange(len(day_of_slice)) - day_of_slice.searchsorted(day_of_slice))[slice_index]
    return Daily(cells, day_of_slice[slice_index])


def _histogram_cells(pieces: Pieces, histogram: Histogram, slice_of_row: Ints) -> tuple[Ints, Table]:
    """With the slice of each. Counting into a grid of slices by buckets spares a sort of all the rows."""
    values, seconds = pieces.rows[histogram.column], pieces.rows["seconds"]
    if (unmeasured := np.isnan(values)).any():
        values, seconds, slice_of_row = values[~unmeasured], seconds[~unmeasured], slice_of_row[~unmeasured]
    bucket = histogram.buckets(values)
    lowest = bucket.min(initial=2**16)
    width = bucket.max(initial=lowest) - lowest + 1
    grid = np.bincount(slice_of_row * width + (bucket - lowest), seconds)
    filled = (grid > 0).nonzero()[0]
    slice_index = filled // width
    cells = np.empty(len(filled), tables.CELL)
    cells["histogram"], cells["bucket"], cells["seconds"] = (
        histogram,
        filled - slice_index * width + lowest,
        grid[filled],
    )
    return slice_index, cells


def runs(pieces: Pieces) -> Daily:
    groups = Groups(pieces.day << ID_BITS | pieces.labels["run"])
    table = pieces.table(tables.RUN, groups, floors_bytes=_floors(pieces, groups))
    day = pieces.day[groups.leader]
    kept = _top(
        day,
        (table["until"] - table["since"], 12),  # ties go by id, so the same replicas are followed from day to day
        (table["until"], 2),
        (table["oom_kills"], 4),
        (table["memory_mean_bytes"], 2),
        (table["cpu_cores"], 2),
        (table["lifetime_peak_bytes"], 1),
    )
    return Daily(table[kept], day[kept])


def _floors(pieces: Pieces, groups: Groups) -> Floats:
    floors = np.full((len(groups.first), FLOORS_PER_RUN), np.nan)
    if "floor_bytes" in pieces.values:
        since, until = (pieces.measure(name, groups)[groups.of_piece] for name in ("since", "until"))
        middle = (pieces.values["since"] + pieces.values["until"]) / 2
        quarter = (FLOORS_PER_RUN * (middle - since) / (until - since)).astype(np.int64)
        np.fmin.at(floors.reshape(-1), groups.of_piece * FLOORS_PER_RUN + quarter, pieces.values["floor_bytes"])
    return floors


def starts(pieces: Pieces) -> Daily:
    young = np.flatnonzero(pieces.labels["band"] < GROWN_BAND)
    if not len(young):
        return Daily(np.zeros(0, tables.START_POINT), young)
    run_key = pieces.day << ID_BITS | pieces.labels["run"]
    by_run = Groups(run_key, young)
    started_at = pieces.labels["started_at"][by_run.leader]
    kept = _top(
        pieces.day[by_run.leader],
        (started_at, 3),
        (-started_at, 1),  # the rest of yesterday's last start
        (pieces.measure("age_until_seconds", by_run), 2),
        (pieces.measure("memory_peak_bytes", by_run), 1),
        (pieces.measure("cpu_high_cores", by_run), 1),
    )
    members = young[np.isin(run_key[young], run_key[by_run.leader][kept])]
    groups = Groups(run_key << BAND_BITS | pieces.labels["band"], members)
    return Daily(pieces.table(tables.START_POINT, groups), pieces.day[groups.leader])


def _top(day: Ints, *rankings: tuple[NDArray[np.float64 | np.int64], int]) -> Mask:
    """Each day's best few by every ranking, or all of a day that has no more than that."""
    first = first_of_each(day)
    sizes = np.diff(first, append=len(day))
    kept: Mask = np.repeat(sizes <= sum(count for _, count in rankings), sizes)
    if not kept.all():
        rank = np.arange(len(day)) - np.repeat(first, sizes)
        for score, count in rankings:
            kept[np.lexsort((-score, day))[rank < count]] = True
    return kept
