"""What a user says about another tool's file: `COLUMN=HEADER[:UNIT]`, once per column."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from capacity.errors import UserError
from capacity.usage.column_units import check_mhz_per_core
from capacity.usage.columns import ASKS, KNOWN, NAMES, column_of, letters

_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_PART = re.compile(r"""\s*(?:"[^"]*"|'[^']*')\s*|[^/]+""")


class Source(NamedTuple):
    """Where a column's cells come from. Several parts are joined with slashes."""

    parts: tuple[int | str, ...]  # a position in the header, or fixed text
    unit: str = ""

    @property
    def positions(self) -> list[int]:
        return [part for part in self.parts if isinstance(part, int)]


@dataclass(frozen=True)
class Mapping:
    rules: dict[str, str] = field(default_factory=dict)  # by column; an empty rule leaves the column out
    mhz_per_core: float | None = None


UNMAPPED = Mapping()


def parse_mapping(lines: Iterable[str], mhz_per_core: float | None = None) -> Mapping:
    check_mhz_per_core(mhz_per_core)
    rules: dict[str, str] = {}
    for line in filter(str.strip, lines):
        name, equals, rule = (part.strip() for part in line.partition("="))
        if not equals:
            raise UserError(f"{line!r} is not a column mapping. Write it like memory_bytes=Memory usage:KiB.")
        if not (column := column_of(name)):
            raise UserError(
                f"{name!r} is not one of Trimtab's columns, which go left of the '='. Choose from {', '.join(KNOWN)}."
            )
        if column in rules:
            raise UserError(f"{column} is mapped twice. Keep one.")
        rules[column] = rule
    return Mapping(rules, mhz_per_core)


def find_source(column: str, rule: str, header: Sequence[str]) -> Source | None:
    """Headings may hold colons and slashes themselves, so the whole rule is tried as one first."""
    before, colon, unit = rule.rpartition(":")
    for text, its_unit in [(rule, ""), (before, unit.strip())] if colon else [(rule, "")]:
        if parts := _find_parts(column, text.strip(), header):
            return Source(parts, its_unit)
    if column in ASKS and rule[:1].isdecimal():
        return Source((before.strip(),), unit.strip()) if colon else Source((rule,))
    return None


def positions_of(text: str, header: Sequence[str]) -> list[int]:
    """Of the headings that are spelled just so, or else of those that differ only in case and punctuation."""
    exact = [position for position, heading in enumerate(header) if heading.strip() == text.strip()]
    return exact or [position for position, heading in enumerate(header) if letters(heading) == letters(text)]


def _find_parts(column: str, text: str, header: Sequence[str]) -> tuple[int | str, ...]:
    if text and (positions := positions_of(text, header)):
        return (positions[0],)
    parts: list[int | str] = []
    for part in _PART.findall(text) if column in NAMES else [text]:
        if column in (*NAMES, *ASKS) and (quoted := _QUOTED.fullmatch(part.strip())):
            parts.append(quoted[1] or quoted[2] or "")
        elif part.strip() and (positions := positions_of(part, header)):
            parts.append(positions[0])
        else:
            return ()
    return tuple(parts)
