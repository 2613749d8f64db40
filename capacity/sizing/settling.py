"""From a need to a number worth applying: rounded, and left alone when the ask is close enough."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from capacity.units import MIB, format_bytes, format_cores

TOLERANCE = 0.1  # a smaller change is not worth a rollout


class Need(NamedTuple):
    amount: float
    reason: str
    least: float = 0  # anything lower is unsafe, however close


class Number(NamedTuple):
    amount: float
    reason: str


@dataclass(frozen=True)
class Scale:
    round_up: Callable[[float], float]
    describe: Callable[[float], str]

    def settle(self, need: Need, asked: float | None, *, hold: str | None = None) -> Number:
        """`hold` is why the ask may not be lowered. No need depends on the ask, so applying this changes nothing."""
        amount = self.round_up(max(need.amount, need.least))
        if asked and asked != amount and asked >= need.least:
            if abs(amount - asked) <= TOLERANCE * asked:
                return Number(asked, f"{need.reason} The ask is within {TOLERANCE:.0%} of that, so it stays.")
            if hold and asked > amount:
                return Number(asked, f"{need.reason} That is {self.describe(amount)}, but the ask stays {hold}.")
        return Number(amount, need.reason)


def _round_bytes(amount: float) -> float:
    """Whole MiB, in steps of 1.6% to 3.1% that land on powers of two. Less than 16 MiB starts few programs."""
    mebibytes = max(amount / MIB, 16)
    step = 2 ** max(0, math.floor(math.log2(mebibytes)) - 5)
    return float(math.ceil(mebibytes / step) * step * MIB)


def _round_cores(amount: float) -> float:
    """Whole millicores, in steps of 1% to 5%, from 10 up."""
    millicores = max(round(amount * 1000, 3), 10)
    decade = 10 ** math.floor(math.log10(millicores))
    step = max(1, decade // (50 if millicores < 2 * decade else 20 if millicores < 5 * decade else 10))
    return float(math.ceil(millicores / step) * step / 1000)


BYTES = Scale(_round_bytes, format_bytes)
CORES = Scale(_round_cores, lambda cores: f"{format_cores(cores)} cores")
