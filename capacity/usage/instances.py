"""Which rows of a file belong to the same run of the same workload."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from capacity.sizing.samples import Run

_IDENTITY = ("environment", "workload", "instance", "node", "version", "started_at")


class RunRows(NamedTuple):
    run: Run
    rows: NDArray[np.uint32]


def group_runs(frame: pl.DataFrame) -> dict[tuple[str | None, str], list[RunRows]]:
    """By environment and workload, in order of their names, with runs in the order that `merge` gives them."""
    frame = _fill_sparse(frame)
    known = [column for column in _IDENTITY if column in frame and frame[column].null_count() < len(frame)]
    groups = frame.select(known).with_row_index("rows").group_by(known).agg("rows")
    labels = groups.select(pl.col(column) if column in known else pl.lit(None).alias(column) for column in _IDENTITY)
    rows = np.split(groups["rows"].explode().to_numpy(), groups["rows"].list.len().cum_sum().to_numpy()[:-1])
    workloads = defaultdict(list)
    for (environment, workload, instance, node, version, started_at), own in zip(labels.rows(), rows, strict=True):
        run = Run(_key(instance, node, version), started_at, version, node)
        workloads[environment, workload].append(RunRows(run, own))
    return {
        name: sorted(workloads[name], key=lambda group: (group.run.key, group.run.started_at or 0))
        for name in sorted(workloads, key=lambda name: (name[0] or "", name[1]))
    }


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
            pl.col(column).fill_null(strategy=strategy).over(owner, order_by="time")
            for strategy in ("forward", "backward")
        )
        filled = pl.coalesce(earlier, later)
        if column == "started_at":
            filled = pl.coalesce(column, pl.when(later <= pl.col("time")).then(later), earlier)
        elif column == "node":
            filled = pl.when(pl.col("instance").is_null()).then(pl.col(column)).otherwise(filled)
        frame = frame.with_columns(filled.alias(column))
    return frame
