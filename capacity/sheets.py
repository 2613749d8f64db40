"""CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from typing import Protocol

_FORMULA_STARTS = ("=", "+", "-", "@")


class Writable(Protocol):
    def write(self, text: str, /) -> object: ...


def write_csv(out: Writable, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """`None` is an empty cell. Pass numbers as numbers, since text such as "-5" is kept as text."""
    writer = csv.writer(out)
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    """A leading apostrophe makes a spreadsheet show a name such as =cmd() instead of running it."""
    if isinstance(cell, str) and (cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r"))):
        return f"'{cell}"
    return cell
