"""Parquet into a table."""

import polars as pl

from capacity.errors import UserError
from capacity.usage.columns import match_header, unknown_headings
from capacity.usage.table import Table

MAGIC = b"PAR1"


def read_parquet(data: bytes, name: str) -> Table:
    try:
        header = list(pl.read_parquet_schema(data))
        positions = match_header(header, name)
        cells = pl.read_parquet(data, columns=[header[position] for position in positions.values()])
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{name} is a damaged or unfinished Parquet file: {cause}") from error
    cells = cells.rename({header[position]: column for column, position in positions.items()})
    return Table(cells, lambda row: f"{name}, row {row + 1}", unknown_headings(header))
