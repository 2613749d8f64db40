"""Numbers as locales write them: 1234.5, 1,234.5, 1.234,5 and 1 234,5."""

from collections.abc import Iterable
from typing import Literal

import polars as pl

from capacity.usage.columns import kind_of
from capacity.usage.table import Table

Mark = Literal[".", ","]

_SPACES = r" \u00a0\u202f\u2009'\u2019_"
_NUMBER_AND_UNIT = rf"^(?<number>[+-]?[0-9.,](?:[0-9.,{_SPACES}]*[0-9.,])?(?:[eE][+-]?[0-9]+)?)\s*(?<unit>[a-zA-Z%]*)$"


class Spellings:
    """A column of text, read once with a decimal point and once with a decimal comma."""

    def __init__(self, text: pl.Series) -> None:
        parts = text.str.extract_groups(_NUMBER_AND_UNIT).struct.unnest()
        self.text = text
        self.units = parts["unit"]
        self.by_mark: dict[Mark, pl.Series] = {
            ".": _read(parts["number"], decimal=".", grouping=","),
            ",": _read(parts["number"], decimal=",", grouping="."),
        }

    def proven_marks(self) -> set[Mark]:
        """The decimal marks that some cell cannot be read without."""
        either = self.by_mark["."].fill_null(self.by_mark[","])
        other: dict[Mark, Mark] = {".": ",", ",": "."}
        return {other[mark] for mark, values in self.by_mark.items() if values.null_count() > either.null_count()}

    def values(self, table: Table, column: str, file_marks: set[Mark]) -> pl.Series:
        """1,234 and 1.234 are read as the rest of the column, or else the rest of the file, proves."""
        point, comma = self.by_mark["."], self.by_mark[","]
        own_marks = self.proven_marks()
        if not own_marks and kind_of(column) == "bytes":
            self._forbid_doubt_among_whole(table, column, file_marks)
        marks = own_marks or file_marks
        if marks == {","}:
            return comma.fill_null(point)
        if marks != {"."}:
            doubtful = point != comma
            if table.points_are_decimal and not marks:
                doubtful &= self.text.str.contains(",", literal=True)
            table.forbid(
                doubtful,
                column,
                "may hold a decimal mark or a thousands separator, and the file does not settle which. "
                "Write it like 1234 or 1.2340.",
            )
        return point.fill_null(comma)

    def _forbid_doubt_among_whole(self, table: Table, column: str, file_marks: set[Mark]) -> None:
        """Beside 980, 1.024 may well be 1024 whatever CPU's mark is: columns are often formatted one by one."""
        point, comma = self.by_mark["."], self.by_mark[","]
        doubtful = point != comma
        if file_marks == {"."}:  # the file and the whole numbers then agree that 1,024 is 1024
            doubtful &= self.text.str.contains(".", literal=True)
        units_of_whole = self.units.filter((point == comma) & (point > 0)).unique()
        table.forbid(
            doubtful & self.units.is_in(units_of_whole.to_list()),
            column,
            "may hold a decimal mark or a thousands separator: the column has whole numbers too, and none of its "
            "cells settles which. Write it like 1234 or 1.2340.",
        )


def proven_marks(columns: Iterable[Spellings]) -> set[Mark]:
    return {mark for column in columns for mark in column.proven_marks()}


def _read(number: pl.Series, decimal: Mark, grouping: Mark) -> pl.Series:
    separator = f"[{grouping}{_SPACES}]"
    grouped = rf"[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+"
    fits = number.str.contains(
        rf"^[+-]?(?:(?:{grouped})(?:[{decimal}][0-9]*)?|[0-9]*(?:[{decimal}][0-9]*)?(?:[eE].+)?)$"
    )
    plain = number.str.replace_all(separator, "").str.replace(decimal, ".", literal=True)
    return pl.select(pl.when(fits).then(plain.cast(pl.Float64, strict=False))).to_series()
