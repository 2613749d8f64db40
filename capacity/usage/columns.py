"""The columns of a usage file, and which header means which."""

import re
from collections.abc import Sequence

from capacity.errors import UserError

NAMES = ("environment", "workload", "instance", "node", "version")
TIMES = ("time", "started_at")
USE = ("cpu_cores", "memory_bytes")
ASKS = ("cpu_ask_cores", "cpu_limit_cores", "memory_ask_bytes", "memory_limit_bytes")
QUANTITIES = (*USE, *ASKS, "oom_kills", "cpu_throttled_ratio", "memory_anon_bytes", "memory_pressure_ratio")
KNOWN = (*NAMES, *TIMES, *QUANTITIES)


def sample_column(column: str) -> str:
    """What `Samples` calls a quantity of the file."""
    return "memory_peak_bytes" if column == "memory_bytes" else column


def column_of(heading: str) -> str | None:
    """`Memory Bytes`, `memory-bytes` and `memoryBytes` all mean `memory_bytes`."""
    return _BY_LETTERS.get(_letters(heading))


def lacking(header: Sequence[str]) -> list[str]:
    found = {column_of(heading) for heading in header}
    required = (("workload",), ("time",), USE)
    return [" or ".join(choices) for choices in required if found.isdisjoint(choices)]


def match_header(header: Sequence[str], place: str) -> dict[str, int]:
    """The position of each known column."""
    if missing := lacking(header):
        seen = ", ".join(repr(heading[:40]) for heading in header[:20])
        raise UserError(
            f"{place}: the header has no column {' and no '.join(missing)}. It has {seen}. "
            "A usage file needs workload, time, and cpu_cores or memory_bytes."
        )
    positions: dict[str, int] = {}
    for position, heading in enumerate(header):
        if column := column_of(heading):
            if column in positions:
                raise UserError(f"{place}: the column {column} appears twice. Keep one.")
            positions[column] = position
    return positions


def unknown_headings(header: Sequence[str]) -> list[str]:
    return [heading.strip() for heading in header if heading.strip() and not column_of(heading)]


def _letters(heading: str) -> str:
    return re.sub(r"[\s_\-()\[\]#\ufeff]", "", heading).lower()


_BY_LETTERS = {_letters(column): column for column in KNOWN}
