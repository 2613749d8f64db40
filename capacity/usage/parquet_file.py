"""Parquet into a table."""

import polars as pl

from capacity.errors import UserError
from capacity.usage.header import match_header
from capacity.usage.mapping import Mapping
from capacity.usage.table import Table

MAGIC = b"PAR1"


def read_parquet(data: bytes, name: str, mapping: Mapping) -> Table:
    try:
        header = list(pl.read_parquet_schema(data))
        layout = match_header(header, mapping, name)
        records = pl.scan_parquet(data).select(pl.nth(position).alias(str(position)) for position in layout.positions)
        cells = layout.cells(records).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{name} is a damaged or unfinished Parquet file: {cause}") from error
    return Table(cells, lambda row: f"{name}, row {row + 1}", layout)
