"""Columns of cores, bytes, ratios and counts: read with their units, and checked."""

from contextlib import suppress

import polars as pl

from capacity.errors import UserError
from capacity.sizing.samples import COLUMNS
from capacity.units import KIB, parse_bytes
from capacity.usage.column_units import PERCENT, choices
from capacity.usage.columns import ASKS, QUANTITIES, kind_of, sample_column
from capacity.usage.numbers import Mark, Spellings, proven_marks
from capacity.usage.table import Table, blank, plain_numbers

# What a cell may carry after its number.
_UNITS: dict[str, dict[str, float]] = {
    "cores": {"": 1, "m": 1e-3, "u": 1e-6, "n": 1e-9, "core": 1, "cores": 1},
    "ratio": {"": 1, "%": 0.01},
    "kills": {"": 1},
}
_EXAMPLES = {"cores": "0.25 or 250m", "bytes": "536870912 or 512Mi", "ratio": "0.4 or 40%", "kills": "0 or 2"}

# No task runs in less, so a column that never gets this far holds MiB or GiB.
_LEAST_CREDIBLE_BYTES = 100 * KIB


def read_quantities(table: Table) -> dict[str, pl.Series]:
    """Each quantity that the file has, null or NaN where it is unmeasured."""
    columns = [column for column in QUANTITIES if column in table.cells]
    quantities = _plain(table, columns) or _spelled(table, columns)
    for column, values in quantities.items():
        _check(table, column, values)
    return quantities


def _plain(table: Table, columns: list[str]) -> dict[str, pl.Series] | None:
    quantities = {}
    for column in columns:
        numbers = plain_numbers(table.cells[column])
        if numbers is None or _has_doubtful_points(table, column, numbers):
            return None
        quantities[column] = _scaled(table, column, numbers)
    return quantities


def _scaled(table: Table, column: str, numbers: pl.Series) -> pl.Series:
    _require_unit(table, column, numbers)
    factor = table.layout.factors.get(column, 1)
    return numbers if factor == 1 else numbers.cast(pl.Float64) * factor


def _require_unit(table: Table, column: str, bare: pl.Series) -> None:
    if table.layout.lacks_memory_unit(column):
        table.forbid(
            bare.cast(pl.Float64).fill_nan(None) > 0,
            column,
            "has no unit, and the header does not say bytes. Give one, as in "
            f"--column '{column}={table.layout.heading(column)}:UNIT', with one of {choices(column)}.",
        )


def _has_doubtful_points(table: Table, column: str, numbers: pl.Series) -> bool:
    """Whether every point in the column could be a thousands separator, as in 1.234."""
    cells = table.cells[column]
    if cells.dtype != pl.String or (table.points_are_decimal and kind_of(column) != "bytes"):
        return False
    if not numbers.abs().is_between(1, 1000).any():  # spares a column of bytes the search
        return False
    points = cells.str.contains(".", literal=True).sum()
    if table.points_are_decimal and points == cells.count():  # no whole number casts doubt on them
        return False
    return bool(points) and points == cells.str.contains(r"^\s*[+-]?[1-9]\d{0,2}\.\d{3}\s*$").sum()


def _spelled(table: Table, columns: list[str]) -> dict[str, pl.Series]:
    numeric = {column: table.cells[column] for column in columns if table.cells[column].dtype.is_numeric()}
    spelled = {column: Spellings(table.text(column)) for column in columns if column not in numeric}
    marks = proven_marks(spelled.values())
    return {column: _scaled(table, column, cells.cast(pl.Float64)) for column, cells in numeric.items()} | {
        column: _with_units(table, column, spellings, marks) for column, spellings in spelled.items()
    }


def _with_units(table: Table, column: str, spellings: Spellings, marks: set[Mark]) -> pl.Series:
    kind = kind_of(column)
    hint = f"Write it like {_EXAMPLES[kind]}."
    numbers = spellings.values(table, column, marks)
    table.forbid(numbers.is_null() & spellings.text.is_not_null(), column, f"is not a number. {hint}")
    units = spellings.units.fill_null("")
    if kind == "bytes":
        table.forbid(units == "m", column, f"is MiB to Docker but thousandths of a byte to Kubernetes. {hint}")
    known = {unit: float(factor) for unit in units.unique() if (factor := _factor(kind, unit))}
    if mapped := table.layout.factors.get(column):
        spelling = table.layout.sources[column].unit.lower()
        known |= {unit: float(mapped) for unit in units.unique() if unit.lower() in ("", spelling)}
    if mapped == PERCENT:
        known["%"] = PERCENT
    factors = units.replace_strict(known, default=None, return_dtype=pl.Float64)
    table.forbid(factors.is_null(), column, f"has a unit that this column cannot take. {hint}")
    if kind == "bytes" and mapped in (None, 1):
        _check_bare_bytes(table, column, numbers, units)
    return numbers * factors


def _check_bare_bytes(table: Table, column: str, numbers: pl.Series, units: pl.Series) -> None:
    bare = blank(numbers, units != "")
    _require_unit(table, column, bare)
    if (units != "").any():
        table.forbid(
            _is_too_small(bare),
            column,
            "has no unit while other cells have one, and is too small to be bytes. Write it like 512Mi.",
        )


def _is_too_small(values: pl.Series) -> pl.Series:
    return values.cast(pl.Float64).is_between(0, _LEAST_CREDIBLE_BYTES, closed="none")


def _factor(kind: str, unit: str) -> float | None:
    if kind != "bytes":
        return _UNITS[kind].get(unit)
    with suppress(UserError):
        return parse_bytes(f"1{unit}")
    return None


def _check(table: Table, column: str, values: pl.Series) -> None:
    kind, ceiling = kind_of(column), COLUMNS[sample_column(column)].ceiling
    lowest, highest = pl.select(pl.lit(values).min().alias("lowest"), pl.lit(values).max()).row(0)
    if lowest is None:
        return
    if lowest < 0 or highest > ceiling:
        values = values.cast(pl.Float64).fill_nan(None)
        table.forbid(values.is_infinite(), column, "is infinite. Leave the cell empty if there is no value.")
        table.forbid(values < 0, column, "is negative. Leave the cell empty if there is no value.")
        table.forbid(
            values > ceiling,
            column,
            f"is above {ceiling:,.0f}, the most that this column can hold. Write it like {_EXAMPLES[kind]}.",
        )
    if kind == "bytes" and lowest < _LEAST_CREDIBLE_BYTES:
        _check_small_bytes(table, column, values, highest)
    if kind == "kills":
        table.forbid(values.cast(pl.Float64).fill_nan(None) % 1 != 0, column, "is not a whole number.")


def _check_small_bytes(table: Table, column: str, values: pl.Series, highest: float) -> None:
    """Use may be tiny for a moment, but no ask or limit is."""
    hint = f"Write it like {_EXAMPLES['bytes']}, or map the column with its unit, as in --column '{column}=HEADER:MiB'."
    if column in ASKS:
        cause = "is under 100 KiB, too small for an ask or limit. Was it cut off, or is it in another unit?"
        table.forbid(_is_too_small(values), column, f"{cause} {hint}")
    elif 0 < highest < _LEAST_CREDIBLE_BYTES:
        table.forbid(values == highest, column, f"is the column's highest value, and too small to be bytes. {hint}")
