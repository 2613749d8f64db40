"""CPU: a guaranteed minimum from steady state, and a cap only where there already is one."""

from typing import NamedTuple

import numpy as np

from capacity.sizing.advice import Ask, Finding
from capacity.sizing.settling import CORES, Need, Number
from capacity.sizing.startup import Starts
from capacity.sizing.steady import Level, Steady
from capacity.sizing.tables import BUCKET_RATIO, Histogram, Mask, highest
from capacity.units import format_duration

QUANTILE = 0.96  # the busiest hour of a day may burst above the guarantee
CAP_MARGIN = 1.25
THROTTLED_CAP_FACTOR = 1.5
THROTTLED_SHARE = 0.01  # of the time, before throttling counts


class Throttling(NamedTuple):
    seconds: float
    ratio: float  # of periods, while it lasted
    cap_cores: float
    in_steady_state: bool

    def finding(self) -> Finding:
        cap = f" at {CORES.describe(self.cap_cores)}" if self.cap_cores else ""
        return Finding(
            "throttled",
            f"Throttled{cap} in {self.ratio:.0%} of periods for {format_duration(self.seconds)} of "
            f"{'steady state' if self.in_steady_state else 'startup'}, so its real need is higher than its use.",
        )


def find_throttling(steady: Steady) -> Throttling | None:
    if not steady.record.slices["throttled_seconds"].any():
        return None
    # The latest day is judged by itself too, so that weeks of calm do not hide a cap that has begun to hurt.
    lately = steady.slices & (steady.day >= steady.day[-1] - 1)
    phases = ((steady.slices, True), (lately, True), (steady.recent & ~steady.slices, False))
    return next(filter(None, (_throttling(steady, phase, is_steady) for phase, is_steady in phases)), None)


def _throttling(steady: Steady, phase: Mask, in_steady_state: bool) -> Throttling | None:
    slices = steady.record.slices[phase]
    seconds = float(slices["throttled_seconds"].sum())
    if seconds <= THROTTLED_SHARE * slices["seconds"].sum():
        return None
    ratio = float(np.nansum(slices["throttled_ratio"] * slices["throttled_seconds"])) / seconds
    return Throttling(seconds, ratio, round(highest(slices["throttled_at_cores"]), 3), in_steady_state)


def size_cpu(
    steady: Steady, starts: Starts, throttling: Throttling | None, ask: Ask, *, may_shrink: bool
) -> dict[str, Number]:
    level = steady.level(Histogram.CPU, QUANTILE)
    if level is None:
        return {}
    numbers = {}
    reservation = CORES.settle(_reservation(level, throttling), ask.cpu_cores)
    if may_shrink or (steady.settled and ask.cpu_cores and reservation.amount > ask.cpu_cores):
        numbers["cpu_cores"] = reservation
    if ask.cpu_limit_cores:
        reserved = reservation.amount if numbers else 0
        cap = _cap(steady, starts, throttling, ask.cpu_limit_cores, reserved)
        if may_shrink or ((throttling or numbers) and cap.amount > ask.cpu_limit_cores):
            numbers["cpu_limit_cores"] = cap
    return numbers


def _reservation(level: Level, throttling: Throttling | None) -> Need:
    amount, reason = level.amount, f"{QUANTILE:.0%} of {level.source} is at or under {CORES.describe(level.amount)}."
    if throttling and throttling.in_steady_state:
        amount *= 1 + throttling.ratio
        reason += f" Throttling hid more, so {throttling.ratio:.0%} is added."
    # There is no margin to give away: an ask that is short by more than the histogram's precision does not stay.
    return Need(amount, reason, amount / BUCKET_RATIO)


def _cap(steady: Steady, starts: Starts, throttling: Throttling | None, asked: float, reserved: float) -> Number:
    slices = steady.record.slices
    peak = max(highest(slices["cpu_peak_cores"]), starts.last_cpu_cores)
    need = Need(CAP_MARGIN * peak, f"Its highest burst, starts included, was {CORES.describe(peak)}.", peak)
    if throttling and THROTTLED_CAP_FACTOR * throttling.cap_cores > need.amount:
        reason = f"It was throttled at {CORES.describe(throttling.cap_cores)}, so it gets half as much again."
        need = Need(THROTTLED_CAP_FACTOR * throttling.cap_cores, reason, peak)
    hold = None
    if slices["watched_seconds"][steady.recent].sum() < slices["seconds"][steady.recent].sum() / 2:
        hold = "because this history holds means, which hide short bursts"
    elif not starts.seen:
        hold = "until a start has been seen"
    return CORES.settle(need._replace(least=max(need.least, reserved)), asked, hold=hold)
