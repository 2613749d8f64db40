"""Columns of names: workloads, instances, nodes, environments and versions."""

import polars as pl

from capacity.protocol import MAX_NAME_LENGTH
from capacity.usage.table import Table, blank


def read_names(table: Table, column: str) -> pl.Series:
    """Trimmed text, null where empty."""
    cells = table.cells[column]
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        table.refuse(0, column, f"has the type {cells.dtype}. Store text.")
    names = cells
    if cells.dtype != pl.Categorical:
        names = (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String)
    # Names repeat, so looking at each once spares a clean file every pass over its rows.
    distinct = names.unique().drop_nulls().cast(pl.String)
    trimmed = _tidy(distinct)
    if ((trimmed != distinct) | (trimmed == "")).any():
        names = _tidy(names.cast(pl.String))
        names = blank(names, names == "")
    for faulty, cause in (
        (trimmed.str.len_chars() > MAX_NAME_LENGTH, f"is longer than {MAX_NAME_LENGTH} characters."),
        (trimmed.str.contains("\0", literal=True), "holds a NUL character."),
    ):
        if faulty.any():
            table.forbid(names.is_in(trimmed.filter(faulty).to_list()), column, cause)
    return names


def _tidy(names: pl.Series) -> pl.Series:
    """An accent typed on macOS and on Linux must give the same name."""
    return names.str.strip_chars().str.normalize("NFC")
