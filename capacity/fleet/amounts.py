"""Amounts that are read side by side, in one unit."""

from dataclasses import dataclass
from typing import Literal

from capacity.units import GIB, MIB, format_bytes, format_cores, parse_bytes

Resource = Literal["memory", "cpu"]


@dataclass(frozen=True)
class Unit:
    name: str
    size: int = 1

    def number(self, amount: float) -> str:
        if self == CORES:
            return format_cores(amount)
        scaled = amount / self.size
        digits = 0 if self.size < GIB or scaled == 0 else 2 if scaled < 1 else 1
        least = 10**-digits
        return f"<{least:.{digits}f}" if 0 < scaled < least / 2 else f"{scaled:,.{digits}f}"


CORES = Unit("cores")


def unit_for(resource: Resource, *amounts: float | None) -> Unit:
    """The one that suits the largest."""
    if resource == "cpu":
        return CORES
    name = format_bytes(max([MIB, *(abs(amount or 0) for amount in amounts)])).split()[-1]
    return Unit(name, parse_bytes(f"1{name}"))


@dataclass(frozen=True)
class Amounts:
    """Of one resource. `None` is unknown or undeclared."""

    resource: Resource
    asked: float | None = None
    used: float | None = None
    advised: float | None = None
    capacity: float | None = None
    instance_count: int = 1

    @property
    def largest(self) -> float:
        return max(amount or 0 for amount in (self.asked, self.used, self.advised, self.capacity))

    @property
    def unit(self) -> Unit:
        return unit_for(self.resource, self.largest)

    @property
    def difference(self) -> float | None:
        return None if self.asked is None or self.advised is None else self.advised - self.asked

    @property
    def total_difference(self) -> float | None:
        return None if self.difference is None else self.difference * self.instance_count
