"""The columns of a usage file, and how their names may be spelled."""

import re

NAMES = ("environment", "workload", "instance", "node", "version")
TIMES = ("time", "started_at")
USE = ("cpu_cores", "memory_bytes")
ASKS = ("cpu_ask_cores", "cpu_limit_cores", "memory_ask_bytes", "memory_limit_bytes")
QUANTITIES = (*USE, *ASKS, "oom_kills", "cpu_throttled_ratio", "memory_anon_bytes", "memory_pressure_ratio")
KNOWN = (*NAMES, *TIMES, *QUANTITIES)


def sample_column(column: str) -> str:
    """What `Samples` calls a quantity of the file."""
    return "memory_peak_bytes" if column == "memory_bytes" else column


def kind_of(column: str) -> str:
    """One of name, time, cores, bytes, ratio and kills."""
    return "name" if column in NAMES else "time" if column in TIMES else column.rpartition("_")[2]


def column_of(heading: str) -> str | None:
    """`Memory Bytes`, `memory-bytes` and `memoryBytes` all mean `memory_bytes`."""
    return _BY_LETTERS.get(letters(heading))


def letters(heading: str) -> str:
    return re.sub(r"[\s_\-()\[\]#\ufeff]", "", heading).lower()


_BY_LETTERS = {letters(column): column for column in KNOWN}
