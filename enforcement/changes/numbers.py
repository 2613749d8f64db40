"""The numbers that a change can set. One that it leaves out stays as it is."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from capacity.errors import UserError
from capacity.sizing.samples import MAX_BYTES, MAX_CORES
from capacity.units import HOUR, MIB, format_bytes, format_cores, format_duration

Numbers = Mapping[str, float]
# The different values that are in force, lowest first. `None` is no limit, no protection or nothing declared.
Current = Mapping[str, list[float | None]]


class Meaning(NamedTuple):
    label: str
    resource: Literal["cpu", "memory", "startup"]
    unit: Literal["cores", "bytes", "weight", "seconds"]
    is_limit: bool = False  # so that having none is the most


NAMES = {
    "cpu_cores": Meaning("CPU reservation", "cpu", "cores"),
    "cpu_limit_cores": Meaning("CPU cap", "cpu", "cores", is_limit=True),
    "cpu_weight": Meaning("CPU weight", "cpu", "weight"),
    "memory_bytes": Meaning("Memory reservation", "memory", "bytes"),
    "memory_max_bytes": Meaning("Memory limit", "memory", "bytes", is_limit=True),
    "memory_protected_bytes": Meaning("Memory protection", "memory", "bytes"),
    "startup_seconds": Meaning("Startup boost lasts", "startup", "seconds"),
    "startup_cpu_limit_cores": Meaning("CPU cap at startup", "startup", "cores"),
    "startup_cpu_weight": Meaning("CPU weight at startup", "startup", "weight"),
    "startup_memory_protected_bytes": Meaning("Memory protection at startup", "startup", "bytes"),
}
# The field of `Instance` and of `protocol.Limits` that reads back each number of a live change.
READ_BACK = {
    "cpu_limit_cores": "cpu_limit_cores",
    "cpu_weight": "cpu_weight",
    "memory_max_bytes": "memory_limit_bytes",
    "memory_protected_bytes": "memory_protected_bytes",
}
DEFAULT_WEIGHT, MOST_WEIGHT = 100, 10_000
LONGEST_BOOST_SECONDS = HOUR
_BOUNDS = {
    "bytes": (MIB, MAX_BYTES),
    "cores": (0.001, MAX_CORES),
    "weight": (1, MOST_WEIGHT),
    "seconds": (1, LONGEST_BOOST_SECONDS),
}
# The kernel rounds bytes down to a page, and pages are at most this large.
PAGE_BYTES = 64 * 1024


def size_of(name: str, value: float | None) -> float:
    if value is not None:
        return value
    return math.inf if NAMES[name].is_limit else DEFAULT_WEIGHT if NAMES[name].unit == "weight" else 0


def in_order(name: str, values: Iterable[float | None]) -> list[float | None]:
    return sorted(set(values), key=lambda value: size_of(name, value))


def is_same(name: str, held: float | None, wanted: float | None) -> bool:
    """But for rounding."""
    tolerance = {"bytes": PAGE_BYTES - 1, "cores": 0.0005}.get(NAMES[name].unit, 0)
    return math.isclose(size_of(name, held), size_of(name, wanted), rel_tol=0, abs_tol=tolerance)


def differing(numbers: Numbers, current: Current) -> dict[str, float]:
    return {
        name: value
        for name, value in numbers.items()
        if name not in current or not all(is_same(name, held, value) for held in current[name])
    }


def lowered(numbers: Numbers, current: Current) -> list[str]:
    """The names of those that are below what any instance has."""
    changed = differing(numbers, current)
    return [name for name in changed if any(changed[name] < size_of(name, held) for held in current.get(name, []))]


def lowers(resource: str, numbers: Numbers, current: Current) -> bool:
    return any(NAMES[name].resource == resource for name in lowered(numbers, current))


def in_words(name: str, value: float | None) -> str:
    unit = NAMES[name].unit
    if value is None:
        return "no limit" if NAMES[name].is_limit else str(DEFAULT_WEIGHT) if unit == "weight" else "none"
    if unit == "cores":
        return f"{format_cores(value)} cores"
    return {"bytes": format_bytes, "seconds": format_duration, "weight": "{:.0f}".format}[unit](value)


def described(numbers: Numbers) -> str:
    return ", ".join(f"{NAMES[name].label}: {in_words(name, value)}" for name, value in numbers.items())


def check_bounds(numbers: Numbers) -> None:
    for name, value in numbers.items():
        least, most = _BOUNDS[NAMES[name].unit]
        if not least <= value <= most:
            span = f"{in_words(name, least)} and {in_words(name, most)}"
            raise UserError(f"{NAMES[name].label} must lie between {span}, not {value:,} {NAMES[name].unit}.")


def resources_of(names: Iterable[str]) -> set[str]:
    return {NAMES[name].resource for name in names}
