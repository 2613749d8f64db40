"""`Values` as a plain mapping of only those that are set, rounded as they will be read back."""

import math
import mmap

from capacity.protocol import LIFTED, Limits, Values
from capacity.units import format_bytes

MEMORY, PROTECTION, WEIGHT, CAP = vars(Values())
DEFAULT_WEIGHT = 100
NAMES = {MEMORY: "memory limit", PROTECTION: "memory protection", WEIGHT: "CPU weight", CAP: "CPU cap"}

Amounts = dict[str, float]


def whole_pages(amount: float) -> int:
    """The kernel rounds down. What is less than a page must not turn into LIFTED."""
    return int(amount - amount % mmap.PAGESIZE or amount)


def of_values(values: Values) -> Amounts:
    return {field: _rounded(field, amount) for field, amount in vars(values).items() if amount is not None}


def of_limits(limits: Limits) -> Amounts:
    memory, protection = limits.memory_limit_bytes or LIFTED, limits.memory_protected_bytes or LIFTED
    return of_values(Values(memory, protection, limits.cpu_weight or DEFAULT_WEIGHT, limits.cpu_limit_cores or LIFTED))


def is_lower(field: str, amount: float, than: float) -> bool:
    if field in (MEMORY, CAP):
        return (amount or math.inf) < (than or math.inf)
    return amount < than


def differing(wanted: Amounts, found: Amounts) -> Amounts:
    return {field: amount for field, amount in wanted.items() if found[field] != amount}


def describe(amounts: Amounts) -> str:
    return ", ".join(_describe(field, amount) for field, amount in amounts.items()) or "no values"


def _describe(field: str, amount: float) -> str:
    if amount == LIFTED:
        return f"no {NAMES[field]}"
    return f"a {NAMES[field]} of {format_bytes(amount) if field in (MEMORY, PROTECTION) else format(amount, 'g')}"


def _rounded(field: str, amount: float) -> float:
    if field == CAP:
        return round(amount, 2) or amount  # systemd stores whole percents
    return amount if field == WEIGHT else whole_pages(amount)
