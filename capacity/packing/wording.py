"""Numbers and names in sentences."""

from collections.abc import Sequence

from capacity.units import format_bytes, format_cores


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str], most: int = 3) -> str:
    words = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def cores_and_memory(cpu_cores: float, memory_bytes: int) -> str:
    return f"{format_cores(cpu_cores)} cores and {format_bytes(memory_bytes)}"
