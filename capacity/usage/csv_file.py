"""CSV into a table: finds the header and the separator, and drops rows that hold no data."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import polars as pl

from capacity.errors import UserError
from capacity.usage.header import match_header, misfits
from capacity.usage.mapping import Mapping
from capacity.usage.table import Table

_SEPARATORS = ",;\t|"
_LINES_SEARCHED_FOR_HEADER = 100


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    headings: list[str]


def read_csv(data: bytes, name: str, mapping: Mapping) -> Table:
    text = _Text(data, name)
    header = text.find_header(mapping)
    layout = match_header(header.headings, mapping, f"{name}, line {header.line}")
    records = text.parse(header)
    text.check_last_line(header)
    is_data = ~_is_filler(records, layout.sources["time"].positions[0], header)

    def place(row: int) -> str:
        line, _ = next(islice(text.records(header), is_data.arg_true()[row], None))
        return f"{name}, line {line}"

    return Table(layout.cells(records.lazy()).collect().filter(is_data), place, layout, header.separator == ",")


def _is_filler(records: pl.DataFrame, time_position: int, header: _Header) -> pl.Series:
    """Empty rows, comments, the end of a Markdown code block, and the header again where files were joined."""
    time = records.to_series(time_position).str.strip_chars().fill_null("")
    filler = (time == header.headings[time_position].strip()) | records.to_series().eq_missing("```")
    if (time == "").any():
        empty = pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
        comment = pl.first().str.starts_with("#").fill_null(False) & (time == "")
        filler |= records.select(empty | comment).to_series()
    return filler


class _Text:
    def __init__(self, data: bytes, name: str) -> None:
        self.data, self.name = data, name
        try:
            data.decode("utf-8")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise UserError(
                f"{name}, line {line}: the byte 0x{data[error.start]:02x} is not UTF-8 text. "
                "Save the file as CSV in UTF-8, or as Parquet, and do not compress it."
            ) from error

    def lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.data), encoding="utf-8-sig", newline="")

    def find_header(self, mapping: Mapping) -> _Header:
        """The first line that names the required columns, or else the one that comes closest."""
        candidates = []
        for number, line in enumerate(islice(self.lines(), _LINES_SEARCHED_FOR_HEADER), 1):
            for separator in _SEPARATORS if line.strip() else "":
                headings = next(
                    csv.reader([line[: csv.field_size_limit()]], skipinitialspace=True, delimiter=separator)
                )
                candidates.append(_Header(number, separator, headings))
                if not misfits(headings, mapping):
                    return candidates[-1]
        if not candidates:
            raise UserError(f"{self.name} is empty.")
        return min(candidates, key=lambda header: (misfits(header.headings, mapping), -len(header.headings)))

    def records(self, header: _Header) -> Iterator[tuple[int, list[str]]]:
        """Each record below the header, with the line that it starts on."""
        lines = islice(self.lines(), header.line, None)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
        line = header.line + 1
        try:
            for record in reader:
                yield line, record
                line = header.line + reader.line_num + 1
        except csv.Error as error:
            raise UserError(f"{self.name}, line {line}: a quote is misplaced or never closed ({error}).") from error

    def parse(self, header: _Header) -> pl.DataFrame:
        """Polars is fast but strict, and does not say where a fault is. The csv module takes what it cannot."""
        schema = {str(position): pl.String for position in range(len(header.headings))}
        if self._suits_polars(header):
            try:
                return pl.read_csv(
                    self.data,
                    has_header=False,
                    separator=header.separator,
                    skip_lines=header.line,
                    schema=schema,
                    missing_columns="insert",
                )
            except pl.exceptions.PolarsError:
                pass
        rows = [self._fit(record, line, header) for line, record in self.records(header)]
        return pl.DataFrame(rows, schema=schema, orient="row")

    def check_last_line(self, header: _Header) -> None:
        """A copy that broke off ends in half a number, which would pass for a small one."""
        last = self.data[max(self.data.rfind(b"\n"), self.data.rfind(b"\r")) + 1 :]
        if 0 < last.count(header.separator.encode()) < len(header.headings) - 1 and not last.endswith(b'"'):
            line = sum(1 for _ in self.lines())
            raise UserError(f"{self.name}, line {line}: the file ends in the middle of a row. Was it cut off?")

    def _suits_polars(self, header: _Header) -> bool:
        """It would take a lone carriage return, or a quote after a space, for part of a cell."""
        lone_return = b"\r" in self.data and self.data.count(b"\r") != self.data.count(b"\r\n")
        return not lone_return and not (b'"' in self.data and f'{header.separator} "'.encode() in self.data)

    def _fit(self, record: list[str], line: int, header: _Header) -> list[str | None]:
        width = len(header.headings)
        if extra := "".join(record[width:]).strip():
            raise UserError(
                f"{self.name}, line {line}: {len(record)} cells under a header of {width}, so {extra[:40]!r} has no "
                f"column. Put quotes around any value that holds a {header.separator!r}."
            )
        return [cell or None for cell in record[:width]] + [None] * (width - len(record))
