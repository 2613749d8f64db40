"""Text in aligned columns. Rich's own table takes a millisecond a row, as long as sizing the row's workload."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from textwrap import wrap
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
from rich.color import ColorSystem
from rich.style import Style

_GAP = "  "


class Span(NamedTuple):
    text: str = ""
    style: str = ""


class Column(NamedTuple):
    heading: str
    is_number: bool = False
    folds: bool = False


Row = Sequence[Sequence[Span]]  # by column, and then by line


def grid(columns: Sequence[Column], rows: Sequence[Row], width: int | None, *, colour: bool) -> Iterator[str]:
    """Without a width, nothing is folded."""
    headings = [[Span(column.heading, "bold")] for column in columns]
    widths = _widths(columns, [headings, *rows], width)
    yield from _lines(columns, headings, widths, colour)
    yield "─" * len(_GAP.join(" " * each for each in widths))
    for row in rows:
        yield from _lines(columns, row, widths, colour)


def _widths(columns: Sequence[Column], rows: Sequence[Row], width: int | None) -> list[int]:
    widths = [max(cell_len(span.text) for cell in cells for span in cell) for cells in zip(*rows, strict=True)]
    excess = sum(widths) + len(_GAP) * (len(widths) - 1) - width if width else 0
    for _ in range(excess):
        spare = [at for at, column in enumerate(columns) if column.folds and widths[at] > len(column.heading)]
        if spare:
            widths[max(spare, key=widths.__getitem__)] -= 1
    return widths


def _lines(columns: Sequence[Column], row: Row, widths: list[int], colour: bool) -> Iterator[str]:
    cells = [[part for span in cell for part in _folded(span, width)] for cell, width in zip(row, widths, strict=True)]
    for spans in zip_longest(*cells, fillvalue=Span()):
        yield _GAP.join(_padded(*each, colour) for each in zip(spans, columns, widths, strict=True)).rstrip()


def _folded(span: Span, width: int) -> list[Span]:
    if cell_len(span.text) <= width:
        return [span]
    parts = [part for line in wrap(span.text, width) for part in chop_cells(line, width)]  # some letters are two wide
    return [Span(part, span.style) for part in parts]


def _padded(span: Span, column: Column, width: int, colour: bool) -> str:
    padding = " " * (width - cell_len(span.text))
    text = (
        Style.parse(span.style).render(span.text, color_system=ColorSystem.STANDARD)
        if colour and span.style
        else span.text
    )
    return padding + text if column.is_number else text + padding
