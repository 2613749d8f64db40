"""Which of a file's headings fills which column, and in what unit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from capacity.errors import UserError
from capacity.usage.column_units import choices, factor_of, names_a_unit, says_bytes
from capacity.usage.columns import ASKS, NAMES, USE, column_of, kind_of
from capacity.usage.mapping import Mapping, Source, find_source, positions_of

_SHOWN_HEADINGS, _SHOWN_CHARACTERS = 100, 60


@dataclass(frozen=True)
class Layout:
    header: Sequence[str]
    sources: dict[str, Source]
    factors: dict[str, float]  # of the columns that were given a unit
    notes: list[str]  # what may be a slip
    assumed: list[str]  # columns of a mapped file that were read only because a heading is much like their name

    @property
    def positions(self) -> list[int]:
        return sorted({position for source in self.sources.values() for position in source.positions})

    def cells(self, records: pl.LazyFrame) -> pl.LazyFrame:
        """From records whose columns are named after their positions. Names repeat, so they are kept as codes."""
        columns = {column: _cells(column, source) for column, source in self.sources.items()}
        cells = records.with_columns(**columns).select(list(columns))
        names = [column for column, dtype in cells.collect_schema().items() if column in NAMES and dtype == pl.String]
        return cells.with_columns(pl.col(names).cast(pl.Categorical))

    def heading(self, column: str) -> str:
        """Empty where every row is given the same value."""
        return "/".join(self.header[position].strip() for position in self.sources[column].positions)

    def lacks_memory_unit(self, column: str) -> bool:
        """Tools write memory in bytes, KiB or MiB, and the numbers' size does not tell which."""
        heading = self.heading(column)
        if kind_of(column) != "bytes" or column in self.factors or not heading:
            return False
        return not says_bytes(heading) and kind_of(column_of(heading) or "") != "bytes"

    def title(self, column: str) -> str:
        """The column as its owner knows it."""
        headings = self.heading(column)
        return column if not headings or column_of(headings) == column else f"{headings!r} ({column})"


def misfits(header: Sequence[str], mapping: Mapping) -> int:
    """How far a line is from being the header: 0 if it has everything that is needed."""
    mapped = _mapped(header, mapping)
    found = {*mapped, *(column for column, _ in _named(header, mapping, mapped))}
    return len(_unfound(mapping, mapped)) + len(_lacking(found, mapping))


def match_header(header: Sequence[str], mapping: Mapping, place: str) -> Layout:
    sources = _mapped(header, mapping)
    for column in _unfound(mapping, sources):
        raise UserError(f"{place}: {_no_such_heading(column, mapping.rules[column], header)}")
    for column, source in sources.items():
        _check_source(column, source, header, place)
    for column, position in list(_named(header, mapping, sources)):
        if column in sources:
            raise UserError(f"{place}: the column {column} appears twice. Keep one.")
        sources[column] = Source((position,))
    if missing := _lacking(set(sources), mapping):
        raise UserError(
            f"{place}: the header has no column {' and no '.join(missing)}. It has {_listed(header)}. "
            "A usage file needs workload, time, and cpu_cores or memory_bytes. "
            f"Map other headers onto them, as in --column '{missing[0].split()[0]}=HEADER'."
        )
    factors = {column: factor_of(column, unit, mapping.mhz_per_core) for column, (_, unit) in sources.items() if unit}
    assumed = _assumed(header, mapping, sources)
    notes = [
        f"reading {heading!r} as {column} too; the mapping '{column}=' would leave it out"
        for column, heading in assumed.items()
    ]
    # Whoever maps columns expects the rest to be ignored, so there the surprise is one that is read.
    return Layout(header, sources, factors, notes if mapping.rules else list(_unknown(header)), list(assumed))


def _assumed(header: Sequence[str], mapping: Mapping, sources: dict[str, Source]) -> dict[str, str]:
    unmapped = [column for column in sources if mapping.rules and column not in mapping.rules]
    headings = {column: header[sources[column].positions[0]].strip() for column in unmapped}
    return {column: heading for column, heading in headings.items() if heading != column}


def _unknown(header: Sequence[str]) -> Iterator[str]:
    if unknown := [heading.strip() for heading in header if heading.strip() and not column_of(heading)]:
        yield f"ignoring unknown columns: {', '.join(map(repr, unknown))}"


def _mapped(header: Sequence[str], mapping: Mapping) -> dict[str, Source]:
    found = {column: find_source(column, rule, header) for column, rule in mapping.rules.items() if rule}
    return {column: source for column, source in found.items() if source}


def _unfound(mapping: Mapping, mapped: dict[str, Source]) -> list[str]:
    return [column for column, rule in mapping.rules.items() if rule and column not in mapped]


def _named(header: Sequence[str], mapping: Mapping, mapped: dict[str, Source]) -> Iterator[tuple[str, int]]:
    """The headings that say for themselves what they hold. `CPU cores`, once mapped to an ask, is not use too."""
    taken = {position for source in mapped.values() for position in source.positions}
    for position, heading in enumerate(header):
        column = column_of(heading)
        if column and column not in mapping.rules and (position not in taken or column in NAMES):
            yield column, position


def _lacking(found: set[str], mapping: Mapping) -> list[str]:
    """A mapped file may hold a single workload, which then takes the file's name."""
    required = [("time",), USE] if mapping.rules else [("workload",), ("time",), USE]
    return [" or ".join(columns) for columns in required if found.isdisjoint(columns)]


def _no_such_heading(column: str, rule: str, header: Sequence[str]) -> str:
    hint = f""" For the same value in every row, quote it: '{column}="{rule}"'.""" if column in (*NAMES, *ASKS) else ""
    return f"the header has no {rule!r} to read {column} from. It has {_listed(header)}.{hint}"


def _check_source(column: str, source: Source, header: Sequence[str], place: str) -> None:
    for part in source.parts:
        if isinstance(part, str):
            if part and part in map(str.strip, header):
                raise UserError(f"{place}: quotes give every row the text {part!r}. To read that column, drop them.")
        elif len(positions_of(heading := header[part].strip(), header)) > 1:
            raise UserError(f"{place}: the column {heading!r} appears twice. Keep one.")
        elif not source.unit and kind_of(column) in ("cores", "bytes", "ratio") and names_a_unit(heading):
            raise UserError(
                f"{place}: {heading!r} seems to name a unit. Say which it is, as in "
                f"'{column}={heading}:UNIT', with one of {choices(column)}."
            )


def _listed(header: Sequence[str]) -> str:
    return ", ".join(repr(heading.strip()[:_SHOWN_CHARACTERS]) for heading in header[:_SHOWN_HEADINGS])


def _cells(column: str, source: Source) -> pl.Expr:
    parts = [pl.col(str(part)) if isinstance(part, int) else pl.lit(part) for part in source.parts]
    if len(parts) == 1:
        return parts[0]
    texts = [part.cast(pl.String).str.strip_chars().fill_null("") for part in parts]
    is_given = [text != "" for text, part in zip(texts, source.parts, strict=True) if isinstance(part, int)]
    # Half a workload's name would merge different workloads, while half an instance's still tells some apart.
    enough = pl.all_horizontal if column == "workload" else pl.any_horizontal
    return pl.when(enough(is_given or [pl.lit(True)])).then(pl.concat_str(texts, separator="/"))
