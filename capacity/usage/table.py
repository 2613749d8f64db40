"""A file's cells under Trimtab's column names, before any of them is interpreted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import polars as pl

from capacity.errors import UserError
from capacity.usage.header import Layout

# How exports and spreadsheets spell an empty number or time.
_NOTHING = ["", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n", "<nil>"]
_SHOWN_CHARACTERS = 60
_PROBED_CELLS = 100


@dataclass(frozen=True)
class Table:
    cells: pl.DataFrame
    place: Callable[[int], str]  # of a row, such as "usage.csv, line 7"
    layout: Layout
    points_are_decimal: bool = True  # false where the file may come from a locale that writes 1.234 for 1234

    def refuse(self, row: int, column: str, cause: str) -> NoReturn:
        cell = _shown(self.cells[column][row])
        raise UserError(f"{self.place(row)}, column {self.layout.title(column)}: {cell} {cause}")

    def forbid(self, faulty: pl.Series, column: str, cause: str) -> None:
        """Refuse the first faulty row, if there is one."""
        if faulty.any():
            self.refuse(faulty.arg_true()[0], column, cause)

    def text(self, column: str) -> pl.Series:
        """A column of numbers or times as trimmed text, null where it says nothing."""
        cells = self.cells[column]
        if cells.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
            self.forbid(cells.is_not_null(), column, f"has the type {cells.dtype}. Store a number or text.")
            return pl.repeat(None, len(cells), dtype=pl.String, eager=True)
        text = cells.cast(pl.String).str.strip_chars()
        # Only short cells can be such a word, which spares a column of dates two passes.
        short = text.filter(text.str.len_bytes() <= max(map(len, _NOTHING))).unique()
        nothing = short.filter(short.str.to_lowercase().is_in(_NOTHING)).to_list()
        return blank(text, text.is_in(nothing)) if nothing else text


def blank(values: pl.Series, where: pl.Series) -> pl.Series:
    return values.set(where.fill_null(False), None) if where.any() else values


def plain_numbers(cells: pl.Series) -> pl.Series | None:
    """The fast path: the column as numbers, if every cell already is one or is empty."""
    if cells.dtype.is_integer() or cells.dtype.is_float():
        return cells
    if cells.dtype != pl.String:
        return _as_numbers(cells) if cells.dtype.is_decimal() else None
    if _as_numbers(cells.head(_PROBED_CELLS).str.strip_chars()) is None:  # spares dates two passes that must fail
        return None
    numbers = _as_numbers(cells)
    return _as_numbers(cells.str.strip_chars()) if numbers is None else numbers


def _as_numbers(cells: pl.Series) -> pl.Series | None:
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == cells.null_count() else None


def _shown(value: object) -> str:
    if value is None:
        return "an empty cell"
    text = str(value)
    return repr(text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "...")
