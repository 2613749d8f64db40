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
# A joined file brings its own byte-order mark, which also keeps a quote after it from being read as one.
_AROUND_HEADINGS = ' \t\u00a0\ufeff"#'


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
    time_position = layout.sources["time"].positions[0]
    time = records.to_series(time_position).str.strip_chars(_AROUND_HEADINGS).fill_null("")
    is_comment = text.comments(records, header)
    # A header may be written as a comment, and its time column may then be anywhere.
    suspects = is_comment | (time == header.headings[time_position].strip(_AROUND_HEADINGS))
    is_header = _repeated_headers(text, header, records, suspects, time_position)
    if skipped := (is_comment & ~is_header & (time != "")).sum():
        layout.notes.append(f"skipping rows that begin with '#' as comments: {skipped:,}")
    is_data = ~(is_header | is_comment | _is_filler(records, time))
    cells = layout.cells(records.lazy()).collect().filter(is_data)
    return Table(cells, lambda row: text.place(header, is_data.arg_true()[row]), layout, header.separator == ",")


def _repeated_headers(
    text: "_Text", header: _Header, records: pl.DataFrame, suspects: pl.Series, time_position: int
) -> pl.Series:
    """Where files were joined. Rows under a header that differs would be read into the wrong columns."""
    headings = [heading.strip(_AROUND_HEADINGS) for heading in header.headings]
    cells = records.filter(suspects).select(pl.all().str.strip_chars(_AROUND_HEADINGS).fill_null(""))
    is_header = cells.select(pl.any_horizontal(pl.all() == headings[time_position])).to_series()
    rows = suspects.arg_true().filter(is_header)
    for row, found in zip(rows, cells.filter(is_header).iter_rows(), strict=True):
        for number, (cell, heading) in enumerate(zip(found, headings, strict=True), 1):
            if cell != heading:
                raise UserError(
                    f"{text.place(header, row)}, column {number}: a second header has {cell[:60]!r} where line "
                    f"{header.line} has {heading[:60]!r}. Join only files with the same columns in the same order."
                )
    return pl.repeat(False, len(records), eager=True).scatter(rows, True)


def _is_filler(records: pl.DataFrame, time: pl.Series) -> pl.Series:
    """Empty rows, and the end of a Markdown code block."""
    filler = records.to_series().eq_missing("```")
    if (time == "").any():
        filler |= records.select(pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")).to_series()
    return filler


class _Text:
    def __init__(self, data: bytes, name: str) -> None:
        self.data, self.name = data, name
        try:
            if not data.isascii():  # decoding copies the whole file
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

    def place(self, header: _Header, record: int) -> str:
        line, _ = next(islice(self.records(header), record, None))
        return f"{self.name}, line {line}"

    def comments(self, records: pl.DataFrame, header: _Header) -> pl.Series:
        """The records that begin with a # outside quotes, other than a spreadsheet's #N/A."""
        first = records.to_series()
        marked = first.str.starts_with("#").fill_null(False)
        if not marked.any():
            return marked
        if b'"#' in self.data:  # parsing drops the quotes, so only the lines can tell
            is_quoted = [line.lstrip().startswith('"') for line in self.lines()]
            marked &= pl.Series([not is_quoted[line - 1] for line, _ in self.records(header)])
        return marked & first.str.strip_chars().str.to_uppercase().ne_missing("#N/A")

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
