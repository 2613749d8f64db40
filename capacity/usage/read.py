"""Read a usage file. All of it is checked before any of it is returned."""

from pathlib import Path

import polars as pl

from capacity.errors import UserError
from capacity.units import MINUTE
from capacity.usage import parquet_file
from capacity.usage.assembly import assemble
from capacity.usage.columns import NAMES, USE, sample_column
from capacity.usage.csv_file import read_csv
from capacity.usage.instances import group_runs
from capacity.usage.names import read_names
from capacity.usage.quantities import read_quantities
from capacity.usage.table import Table
from capacity.usage.times import read_times
from capacity.usage.workloads import Usage, WorkloadUsage

__all__ = ["Usage", "WorkloadUsage", "read_usage"]

# A row may begin before its instance does: exports align their intervals, and clocks differ.
_EARLY_ROW_SECONDS = 15 * MINUTE


def read_usage(path: Path) -> Usage:
    table = _read_table(path)
    if table.cells.is_empty():
        raise UserError(f"{path} has a header but no rows.")
    labels = _read_labels(table)
    quantities = {column: values.to_numpy() for column, values in read_quantities(table).items()}
    time = labels["time"].to_numpy()
    workloads = []
    for (environment, name), groups in group_runs(labels).items():
        workloads.append(WorkloadUsage(name, environment, assemble(groups, time, quantities)))
    if not any(sample_column(column) in workload.samples.values for workload in workloads for column in USE):
        raise UserError(f"{path} has no measurements: cpu_cores and memory_bytes are empty in every row.")
    _check_starts(table, labels, workloads)
    return Usage(workloads, table.ignored_columns)


def _read_table(path: Path) -> Table:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}.") from error
    read = parquet_file.read_parquet if data.startswith(parquet_file.MAGIC) else read_csv
    return read(data, str(path))


def _read_labels(table: Table) -> pl.DataFrame:
    """The columns that say whose row it is, and of when."""
    names = {column: read_names(table, column) for column in NAMES if column in table.cells}
    labels = pl.DataFrame(names | read_times(table))
    for column in ("workload", "time"):
        table.forbid(labels[column].is_null(), column, f"is no {column}, and every row needs one.")
    return labels


def _check_starts(table: Table, labels: pl.DataFrame, workloads: list[WorkloadUsage]) -> None:
    """A start long after its own row means that one of the two columns is in another time zone."""
    if "started_at" in labels and labels["started_at"].null_count() < len(labels):
        allowed = max(_EARLY_ROW_SECONDS, *(int(workload.samples.seconds.max()) for workload in workloads))
        too_late = labels["started_at"] - labels["time"] > allowed
        table.forbid(too_late, "started_at", "is after the row's time. Are both columns in the same time zone?")
