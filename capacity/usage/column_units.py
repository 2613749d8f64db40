"""The units that each kind of column can be in."""

import math
import re

from capacity.errors import UserError
from capacity.units import parse_bytes
from capacity.usage.columns import kind_of

MHZ = "MHz"
PERCENT = 0.01
_LEAST_MHZ_PER_CORE = 100
_BYTES = ("B", "KiB", "MiB", "GiB", "TiB", "KB", "MB", "GB", "TB")
# Cores, bytes or ratio per unit. For times it is the other way round, so that they stay whole numbers.
_FACTORS: dict[str, dict[str, float]] = {
    "cores": {"cores": 1, "millicores": 1e-3, "microcores": 1e-6, "nanocores": 1e-9, "percent": PERCENT},
    "bytes": {unit: parse_bytes(f"1{unit}") for unit in _BYTES},
    "ratio": {"ratio": 1, "percent": PERCENT},
    "time": {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9},
}
_ALIASES = {
    "cores": {"core": "cores", "m": "millicores", "u": "microcores", "n": "nanocores", "%": "percent"},
    "bytes": {"bytes": "b", "ki": "kib", "mi": "mib", "gi": "gib", "ti": "tib"},
    "ratio": {"%": "percent"},
    "time": {"seconds": "s", "milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"},
}
_UNIT_IN_HEADING = re.compile(
    r"%|(?<![a-z])(?:[kmgt]i?b|[kmgt]i|(?:kilo|mega|giga|[kmg])bytes|[mg]hz|mcores|mcpu"
    r"|(?:milli|micro|nano)_? ?(?:cores?|cpus?)|percent(?:age)?|pct|perc)(?![a-z])|[(\[][kmg][)\]]"
)
_BYTES_IN_HEADING = re.compile(r"(?<![a-z])bytes?(?![a-z])|[(\[]b[)\]]")
_MULTIPLE_IN_HEADING = re.compile(r"(?<![a-z])(?:[kmgt]|kilo|mega|giga|tera|[kmgt][ie]bi|1000|1024)[\W_]*bytes?")


def factor_of(column: str, unit: str, mhz_per_core: float | None) -> float:
    kind = kind_of(column)
    if kind == "cores" and unit.lower() == MHZ.lower():
        if mhz_per_core is None:
            raise UserError(f"{column} is in MHz, so give the MHz of one core too, as in --mhz-per-core 2600.")
        return 1 / mhz_per_core
    if kind not in _FACTORS:
        raise UserError(f"{column} takes no unit, so leave out {':' + unit!r}.")
    factors = {name.lower(): factor for name, factor in _FACTORS[kind].items()}
    if (name := _ALIASES[kind].get(unit.lower(), unit.lower())) not in factors:
        raise UserError(f"{unit!r} is not a unit of {column}. Choose from {choices(column)}.")
    return factors[name]


def choices(column: str) -> str:
    kind = kind_of(column)
    return ", ".join([*_FACTORS[kind], *([MHZ] if kind == "cores" else [])])


def names_a_unit(heading: str) -> bool:
    """Other than cores and bytes, as `Memory [KB]`, `mem_mb` and `cpuPercent` do."""
    return bool(_UNIT_IN_HEADING.search(_words(heading)))


def says_bytes(heading: str) -> bool:
    """As `rss_bytes` and `Memory [B]` do, and `MegaBytes` does not."""
    words = _words(heading)
    return bool(_BYTES_IN_HEADING.search(words)) and not _MULTIPLE_IN_HEADING.search(words)


def _words(heading: str) -> str:
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading).lower()


def check_mhz_per_core(mhz_per_core: float | None) -> None:
    if mhz_per_core is not None and not _LEAST_MHZ_PER_CORE <= mhz_per_core < math.inf:
        raise UserError(f"{mhz_per_core:g} MHz per core is not a clock speed. Write it like 2600.")
