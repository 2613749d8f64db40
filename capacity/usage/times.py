"""Columns of moments, as whole Unix seconds."""

import polars as pl

from capacity.usage.columns import TIMES
from capacity.usage.dates import DateError, parse_dates
from capacity.usage.numbers import Spellings
from capacity.usage.table import Table, blank, plain_numbers

# 2000 to 2100: narrow enough that seconds, their fractions and spreadsheets' day numbers cannot be confused.
EARLIEST, LATEST = 946_684_800, 4_102_444_800
_TICKS_PER_SECOND = (10**3, 10**6, 10**9)
_SPREADSHEET_EXPONENT = r"^\d(?:[.,]\d{1,5})?[eE]\+?\d+$"


def read_times(table: Table) -> dict[str, pl.Series]:
    numbers, texts = {}, {}
    for column in (column for column in TIMES if column in table.cells):
        numbers[column], text = _numbers_and_text(table, column)
        if text is not None:
            texts[column] = text
    dates = _parse_together(table, texts)
    times = {}
    for column, values in numbers.items():
        times[column] = _seconds(values, table.layout.factors.get(column))
        if column in texts:
            dated = texts[column].replace_strict(dates, default=None, return_dtype=pl.Int64)
            times[column] = times[column].fill_null(dated)
        _check_range(table, column, times[column])
    return times


def _numbers_and_text(table: Table, column: str) -> tuple[pl.Series, pl.Series | None]:
    """The cells that are numbers, and those that must be dates."""
    cells = table.cells[column]
    if cells.dtype in (pl.Datetime, pl.Date):
        return cells.dt.epoch("s"), None
    if cells.dtype == pl.Float32:
        table.forbid(cells.is_not_nan(), column, "is a 32-bit float, which rounds times to minutes. Store integers.")
    if cells.dtype == pl.String:
        _forbid_rounded(table, column)
    if (numbers := plain_numbers(cells)) is not None:
        return numbers, None
    text = table.text(column)
    distinct = text.unique().drop_nulls()
    spellings = Spellings(distinct)
    # Both readings differ only below a million, which is no time either way.
    spelled = blank(spellings.by_mark["."].fill_null(spellings.by_mark[","]), spellings.units != "")
    if spelled.null_count() == len(spelled):
        return pl.repeat(None, len(text), dtype=pl.Int64, eager=True), text
    numbers = text.replace_strict(distinct, spelled, default=None, return_dtype=pl.Float64)
    return numbers, blank(text, numbers.is_not_null())


def _forbid_rounded(table: Table, column: str) -> None:
    """Spreadsheets save long numbers as they show them, to six digits, and hours of rows then share one time."""
    cells = table.cells[column]
    first = cells.drop_nulls().head(1)
    if first.str.contains(_SPREADSHEET_EXPONENT).any() and cells.str.contains(_SPREADSHEET_EXPONENT).all():
        table.forbid(
            cells.is_not_null(), column, "has lost digits. Format the column as a whole number and save again."
        )


def _parse_together(table: Table, texts: dict[str, pl.Series]) -> dict[str, int]:
    if not texts:
        return {}
    try:
        return parse_dates(pl.concat(texts.values()).unique(maintain_order=True).drop_nulls())
    except DateError as error:
        for column, text in texts.items():
            table.forbid(text == error.text, column, str(error))
        raise


def _seconds(numbers: pl.Series, ticks_per_second: float | None) -> pl.Series:
    if numbers.dtype.is_float():
        numbers = numbers.fill_nan(None).floor()
    # What no integer can hold stays out of range, to be refused with the rest.
    whole = numbers.cast(pl.Int64, strict=False)
    if whole.null_count() > numbers.null_count():
        whole = whole.set(whole.is_null() & numbers.is_not_null(), -1)
    if ticks_per_second:
        return whole // int(ticks_per_second)
    if (whole > LATEST).any():
        for ticks in _TICKS_PER_SECOND:
            whole = (whole // ticks).zip_with((whole // ticks).is_between(EARLIEST, LATEST).fill_null(False), whole)
    return whole


def _check_range(table: Table, column: str, seconds: pl.Series) -> None:
    hint = "Write Unix seconds, or a date like 2026-03-04T15:00:00Z."
    if unit := table.layout.sources[column].unit:
        hint = f"Is it really in {unit}? Without a unit, it is told from the number's size."
    table.forbid(
        ~seconds.is_between(EARLIEST, LATEST), column, f"is not a time between the years 2000 and 2100. {hint}"
    )
