"""Read a usage file. All of it is checked before any of it is returned."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from capacity.errors import UserError
from capacity.protocol import MAX_NAME_LENGTH
from capacity.units import MINUTE
from capacity.usage import parquet_file
from capacity.usage.checked_file import CheckedFile
from capacity.usage.column_units import PERCENT
from capacity.usage.columns import NAMES, USE
from capacity.usage.csv_file import read_csv
from capacity.usage.instances import group_runs
from capacity.usage.mapping import UNMAPPED, Mapping
from capacity.usage.names import read_names
from capacity.usage.quantities import read_quantities
from capacity.usage.table import Table
from capacity.usage.times import read_times
from capacity.usage.workloads import Usage, WorkloadUsage

__all__ = ["Usage", "WorkloadUsage", "check_bytes", "check_file", "read_usage"]

# A row may begin before its instance does: exports align their intervals, and clocks differ.
_EARLY_ROW_SECONDS = 15 * MINUTE
# Exports repeat a row now and then. Two workloads in one would repeat about half.
_LEAST_DISTINCT_SHARE = 0.75


def read_usage(path: Path, mapping: Mapping = UNMAPPED) -> Usage:
    return check_file(path, mapping).usage()


def check_file(path: Path, mapping: Mapping) -> CheckedFile:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}.") from error
    return check_bytes(data, str(path), mapping)


def check_bytes(data: bytes, name: str, mapping: Mapping) -> CheckedFile:
    table = (parquet_file.read_parquet if data.startswith(parquet_file.MAGIC) else read_csv)(data, name, mapping)
    if table.cells.is_empty():
        raise UserError(f"{name} has a header but no rows.")
    labels = _read_labels(table, Path(name).stem)
    quantities = {column: values.to_numpy() for column, values in read_quantities(table).items()}
    if all(np.isnan(quantities[column]).all() for column in USE if column in quantities):
        raise UserError(f"{name} has no measurements: cpu_cores and memory_bytes are empty in every row.")
    file = CheckedFile(list(group_runs(labels).items()), labels["time"].to_numpy(), quantities)
    _check_starts(table, labels, file)
    _check_one_workload(table, file, name)
    _check_cores_are_use(table, file)
    file.remarks.extend([*table.layout.notes, *_doubts(table, labels, file)])
    return file


def _read_labels(table: Table, default_workload: str) -> pl.DataFrame:
    """The columns that say whose row it is, and of when."""
    names = {column: read_names(table, column) for column in NAMES if column in table.cells}
    labels = pl.DataFrame(names | read_times(table))
    if "workload" not in labels:
        labels = labels.with_columns(workload=pl.lit(default_workload[:MAX_NAME_LENGTH]))
    for column in ("workload", "time"):
        table.forbid(labels[column].is_null(), column, f"is no {column}, and every row needs one.")
    return labels


def _check_starts(table: Table, labels: pl.DataFrame, file: CheckedFile) -> None:
    """A start long after its own row means that one of the two columns is in another time zone."""
    if "started_at" not in labels or labels["started_at"].null_count() == len(labels):
        return
    lead = labels["started_at"] - labels["time"]
    if (lead > _EARLY_ROW_SECONDS).any():
        allowed = max(_EARLY_ROW_SECONDS, *(int(workload.samples.seconds.max()) for workload in file))
        table.forbid(lead > allowed, "started_at", "is after the row's time. Are both columns in the same time zone?")


def _check_one_workload(table: Table, file: CheckedFile, name: str) -> None:
    if "workload" not in table.cells and file.usage().rows < _LEAST_DISTINCT_SHARE * len(table.cells):
        raise UserError(
            f"{name} has several rows for the same time, and no column that says whose they are. "
            "Map one, as in --column 'workload=HEADER' or --column 'instance=HEADER'."
        )


def _check_cores_are_use(table: Table, file: CheckedFile) -> None:
    """In another tool's file, `CPU cores` is as often how many the machine has."""
    if "cpu_cores" in table.layout.assumed:
        cores = file.quantities["cpu_cores"]
        if not (cores % 1 > 0).any():
            table.forbid(
                pl.Series(cores > 0),
                "cpu_cores",
                "and all its other values are whole, so they may be a size and not use. "
                "Map that header to cpu_ask_cores or to cpu_cores.",
            )


def _doubts(table: Table, labels: pl.DataFrame, file: CheckedFile) -> Iterator[str]:
    if "workload" not in table.cells:
        yield f"no workload column, so every row belongs to {labels['workload'][0]!r}"
    if table.layout.factors.get("cpu_cores") == PERCENT and not (file.quantities["cpu_cores"] > 1).any():
        yield "CPU is read as percent of one core, and never passes 100. If it is percent of several, use is too low"
