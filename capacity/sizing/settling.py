"""From a need to a number worth applying: rounded, and left alone when the ask is close enough."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from capacity.units import MIB, format_bytes, format_cores

TOLERANCE = 0.1  # a smaller change is not worth a rollout
PEAK_MARGIN = 1.03  # the least room above a peak, since samples miss its very top


class Number(NamedTuple):
    amount: float
    reason: str
    above_ceiling: str | None = None  # says so, where the need is above the operator's ceiling


class Need(NamedTuple):
    amount: float
    reason: str
    least: float = 0  # anything lower is unsafe, however close
    keep: float = 0  # an ask is not lowered below this, but is not raised to it either
    most: Number | None = None  # more would do no good, and why
    peak: float = 0  # of a limit: what neither `most` nor a ceiling may cut into
    basis: str = ""  # the reason without the room that it adds, for when `most` takes that room away


class Bounds(NamedTuple):
    floor: float | None = None
    ceiling: float | None = None


@dataclass(frozen=True)
class Scale:
    round_up: Callable[[float], float]
    describe: Callable[[float], str]

    def settle(self, need: Need, asked: float | None, bounds: Bounds, *, hold: str | None = None) -> Number:
        """`hold` is why the ask may not be lowered. Given its own answer as the ask, it gives the same answer."""
        wanted = self._wanted(need, asked)
        number, top = self._bounded(wanted, need.peak, asked, bounds)
        if asked and asked != number.amount and asked >= max(min(need.least, number.amount), bounds.floor or 0):
            if abs(number.amount - asked) <= TOLERANCE * asked and asked <= top:
                stays = f"The ask is within {TOLERANCE:.0%} of that, so it stays."
                return Number(asked, f"{number.reason} {stays}", number.above_ceiling)
            if hold and asked > number.amount:
                stays = f"That is {self.describe(number.amount)}, but the ask stays {hold}."
                return Number(asked, f"{number.reason} {stays}", number.above_ceiling)
        return number

    def _wanted(self, need: Need, asked: float | None) -> Number:
        amount = self.round_up(max(need.amount, need.least))
        if need.keep > amount:
            amount = max(amount, min(self.round_up(need.keep), asked or math.inf))
        if need.most and amount > (most := max(need.most.amount, self._lowest_limit(need.peak, asked))):
            return Number(most, self._stopped_reason(need, need.most, most))
        return Number(amount, need.reason)

    def _stopped_reason(self, need: Need, stop: Number, amount: float) -> str:
        outcome = f"That leaves it at {self.describe(amount)}."
        if amount > stop.amount:
            outcome = f"It must still cover {self.describe(need.peak)}, so it gets {self.describe(amount)}."
        return f"{need.basis or need.reason} {stop.reason} {outcome}"

    def _lowest_limit(self, peak: float, asked: float | None) -> float:
        """A limit in force that covers the peak will do. A new one needs room above it."""
        roomy = self.round_up(PEAK_MARGIN * peak) if peak else 0
        return asked if asked and peak <= asked < roomy else roomy

    def _bounded(self, number: Number, peak: float, asked: float | None, bounds: Bounds) -> tuple[Number, float]:
        """Also the most that the number may be. A floor outranks a ceiling, and so does a peak."""
        floor, ceiling = bounds.floor or 0, bounds.ceiling or math.inf
        top = max(ceiling, floor, self._lowest_limit(peak, asked) if bounds.ceiling else 0)
        if floor <= number.amount <= ceiling:
            return number, top
        needs = f"It needs {self.describe(number.amount)}"
        if number.amount < floor:
            return Number(floor, f"{number.reason} {needs}, and its floor is {self.describe(floor)}."), top
        note = f"{needs}, so its ceiling of {self.describe(ceiling)} is too low."
        if top > max(ceiling, floor):
            note += (
                f" The limit passes the ceiling, since it must cover {self.describe(peak)}, which it is known to take."
            )
        return Number(min(number.amount, top), f"{number.reason} {note}", note), top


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
