"""Which rows of a file belong to the same run of the same workload."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from capacity.sizing.samples import Ints, Run

_IDENTITY = ("environment", "workload", "instance", "node", "version", "started_at")


class RunRows(NamedTuple):
    """A run's rows in the file, as stretches of neighbouring rows."""

    run: Run
    starts: Ints
    lengths: Ints


def group_runs(frame: pl.DataFrame) -> dict[tuple[str | None, str], list[RunRows]]:
    """By environment and workload, in order of their names, with runs in the order that `merge` gives them."""
    frame = _fill_sparse(frame)
    known = [column for column in _IDENTITY if column in frame and frame[column].null_count() < len(frame)]
    # Most files list an instance's rows together. Grouping only the first row of each stretch is then nearly free.
    starts = _stretch_starts(frame.select(known))
    lengths = np.diff(starts, append=len(frame))
    groups = frame.select(known)[starts].with_row_index("stretches").group_by(known).agg("stretches")
    labels = groups.select(pl.col(column) if column in known else pl.lit(None).alias(column) for column in _IDENTITY)
    stretches = groups["stretches"]
    by_run = np.split(stretches.explode().to_numpy(), stretches.list.len().cum_sum().to_numpy()[:-1])
    workloads = defaultdict(list)
    for (environment, workload, instance, node, version, started_at), own in zip(labels.rows(), by_run, strict=True):
        run = Run(_key(instance, node, version), started_at, version, node)
        workloads[environment, workload].append(RunRows(run, starts[own], lengths[own]))
    return {
        name: sorted(workloads[name], key=lambda group: (group.run.key, group.run.started_at or 0))
        for name in sorted(workloads, key=lambda name: (name[0] or "", name[1]))
    }


def expand(groups: list[RunRows]) -> tuple[Ints | slice, Ints]:
    """The position in the file of each of these runs' rows, and which run it belongs to."""
    if len(groups) == 1 and len(groups[0].starts) == 1:
        start, length = int(groups[0].starts[0]), int(groups[0].lengths[0])
        return slice(start, start + length), np.zeros(length, np.int64)
    starts = np.concatenate([group.starts for group in groups])
    lengths = np.concatenate([group.lengths for group in groups])
    run = np.repeat(np.arange(len(groups)), [group.lengths.sum() for group in groups])
    return np.arange(len(run)) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths), run


def _stretch_starts(frame: pl.DataFrame) -> Ints:
    is_start = np.zeros(len(frame), bool)
    is_start[0] = True
    for column in frame:
        is_start[column.rle().struct.field("len").cum_sum().to_numpy()[:-1]] = True
    return np.flatnonzero(is_start)


def _key(*parts: str | None) -> str:
    """A run has one node and one version, and instance names such as "0" come back on others.

    The key depends on the row alone, so files that overlap name the same runs.
    """
    escaped = [(part or "").replace("%", "%25").replace("|", "%7C") for part in parts]
    return "|".join(escaped).rstrip("|")


def _fill_sparse(frame: pl.DataFrame) -> pl.DataFrame:
    """An instance whose node, version or start is on only some of its rows is still one instance."""
    for column in ("node", "version", "started_at"):
        if column not in frame or not 0 < frame[column].null_count() < len(frame):
            continue
        if column == "node" and "instance" not in frame:
            continue
        owner = [name for name in _IDENTITY[:4] if name in frame and name != column]
        earlier, later = (
            pl.col(column).fill_null(strategy=strategy).over(owner, order_by=["time", column])
            for strategy in ("forward", "backward")
        )
        filled = pl.coalesce(earlier, later)
        if column == "started_at":
            filled = pl.coalesce(column, pl.when(later <= pl.col("time")).then(later), earlier)
        elif column == "node":
            filled = pl.when(pl.col("instance").is_null()).then(pl.col(column)).otherwise(filled)
        frame = frame.with_columns(filled.alias(column))
    return frame
