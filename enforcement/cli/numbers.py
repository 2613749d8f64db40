"""Options that set a change's numbers."""

import argparse
import re
from collections.abc import Callable

from capacity.errors import UserError
from capacity.units import parse_typed_bytes
from enforcement.cli.running import positive


def _memory(text: str) -> int:
    try:
        return parse_typed_bytes(text)
    except UserError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _cores(text: str) -> float:
    if not re.fullmatch(r"\d{1,9}(\.\d*)?|\.\d+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of cores, like 0.5")
    return float(text)


_METAVARS: dict[Callable[[str], float], str] = {_memory: "AMOUNT", _cores: "CORES", positive: "N"}
OPTIONS: dict[str, tuple[str, Callable[[str], float], str]] = {
    "cpu_cores": ("--cpu", _cores, "CPU reservation (job route)"),
    "memory_bytes": ("--memory", _memory, "memory reservation (job route)"),
    "memory_max_bytes": ("--memory-limit", _memory, "like 512MiB or 1.5GiB"),
    "memory_protected_bytes": ("--memory-protection", _memory, "live route, as are those below"),
    "cpu_limit_cores": ("--cpu-cap", _cores, "the most that it may use"),
    "cpu_weight": ("--cpu-weight", positive, "its share under contention; 100 is usual"),
    "startup_seconds": ("--startup-seconds", positive, "how long a boost of your own lasts"),
    "startup_cpu_limit_cores": ("--startup-cpu-cap", _cores, "during that boost"),
    "startup_cpu_weight": ("--startup-cpu-weight", positive, "during that boost"),
    "startup_memory_protected_bytes": ("--startup-memory-protection", _memory, "during that boost"),
}


def add_numbers(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("numbers, for each instance").add_argument
    for name, (flag, kind, meaning) in OPTIONS.items():
        add(flag, dest=name, type=kind, metavar=_METAVARS[kind], help=meaning)
    add("--startup-aware", action="store_true", help="boost each new instance for its learned startup")
    add("--override", metavar="WHY", help="why a number that history speaks against is wanted anyway")


def numbers_in(arguments: argparse.Namespace) -> dict[str, float]:
    return {name: value for name in OPTIONS if (value := getattr(arguments, name)) is not None}


def part_of(numbers: dict[str, float], only: str | None) -> dict[str, float]:
    return {name: value for name, value in numbers.items() if name.startswith(only or "")}
