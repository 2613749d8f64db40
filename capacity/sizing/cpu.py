"""CPU: a guaranteed minimum from steady state, and a cap only where there already is one."""

from typing import NamedTuple

import numpy as np

from capacity.sizing.advice import Ask, Context, Finding
from capacity.sizing.policies import POLICIES
from capacity.sizing.record import Record
from capacity.sizing.settling import CORES, Bounds, Need, Number
from capacity.sizing.startup import Starts, last_start_peak
from capacity.sizing.steady import CYCLE_DAYS, Level, Steady
from capacity.sizing.tables import BUCKET_RATIO, Histogram, Mask, highest
from capacity.units import DAY, format_duration

RESERVATION_MARGIN = 1.01  # many workloads sit just at their quantile, where a little more covers much
CAP_MARGIN = 1.25
THROTTLED_CAP_FACTOR = 1.5
THROTTLED_SHARE = 0.01  # of the time, before throttling counts
IDLE_CORES = 0.01  # health checks and timers take about this much


class Throttling(NamedTuple):
    seconds: float
    ratio: float  # of periods, while it lasted
    cap_cores: float
    in_steady_state: bool
    steady_share: float  # of steady state's time, weighted as quantiles weigh it

    def touches(self, level: Level, quantile: float) -> bool:
        """Throttling in bursts above the quantile hides nothing of the quantile itself."""
        return self.in_steady_state and (
            self.steady_share > 1 - quantile or CAP_MARGIN * level.amount >= self.cap_cores
        )

    def finding(self) -> Finding:
        cap = f" at {CORES.describe(self.cap_cores)}" if self.cap_cores else ""
        return Finding(
            "throttled",
            f"Throttled{cap} in {self.ratio:.0%} of periods for {format_duration(self.seconds)} of "
            f"{'steady state' if self.in_steady_state else 'startup'}, so its real need is higher than its use.",
        )


def find_throttling(steady: Steady) -> Throttling | None:
    if not np.count_nonzero(steady.record.slices["throttled_seconds"]):
        return None
    # The latest day is judged by itself too, so that weeks of calm do not hide a cap that has begun to hurt.
    lately = steady.slices & (steady.days_ago <= 1)
    phases = ((steady.slices, True), (lately, True), (steady.recent & ~steady.slices, False))
    current = ~_under_a_lifted_cap(steady.record)
    return next(filter(None, (_throttling(steady, phase & current, is_steady) for phase, is_steady in phases)), None)


def _under_a_lifted_cap(record: Record) -> Mask:
    """Throttling is over once a day has shown what it uses under a much higher cap, or none."""
    # History's cap and not the ask's, since a cap that was only just applied has shown nothing.
    slices, latest_cap = record.slices, record.latest_ask().cpu_limit_cores or np.inf
    lifted: Mask = (slices["cpu_limit_cores"] > 0) & (CAP_MARGIN * slices["throttled_at_cores"] <= latest_cap)
    return lifted & (slices["until"] < record.last_seen - DAY)


def _throttling(steady: Steady, phase: Mask, in_steady_state: bool) -> Throttling | None:
    slices = steady.record.slices.compress(phase)
    seconds = float(slices["throttled_seconds"].sum())
    if seconds <= THROTTLED_SHARE * slices["seconds"].sum():
        return None
    ratio = float(np.nansum(slices["throttled_ratio"] * slices["throttled_seconds"])) / seconds
    weights = 0.5 ** (steady.days_ago / CYCLE_DAYS)
    steady_seconds = max(float(steady.record.slices["seconds"] @ (weights * steady.slices)), 1)
    share = float(slices["throttled_seconds"] @ weights[phase]) / steady_seconds
    return Throttling(seconds, ratio, round(highest(slices["throttled_at_cores"]), 3), in_steady_state, share)


def find_idleness(record: Record) -> Finding | None:
    hours = record.hours
    if hours["cpu_cores"][-1] >= IDLE_CORES and not hours["saw_start"][-1]:  # the usual case, and quick to see
        return None
    cores = hours["cpu_cores"][(hours["until"] > record.last_seen - CYCLE_DAYS * DAY) & ~hours["saw_start"]]
    busiest = highest(cores)
    if busiest >= IDLE_CORES or not (cores >= 0).any():
        return None
    return Finding(
        "idle", f"Starts aside, the busiest hour of its last week averaged {CORES.describe(busiest)}. Is it needed?"
    )


def size_cpu(
    steady: Steady, starts: Starts, throttling: Throttling | None, ask: Ask, context: Context, *, may_shrink: bool
) -> dict[str, Number]:
    quantile = POLICIES[context.policy].cpu_quantile
    level = steady.level(Histogram.CPU, quantile)
    if level is None:
        return {}
    numbers = {}
    bounds = Bounds(context.tuning.cpu_floor_cores, context.tuning.cpu_ceiling_cores)
    hiding = throttling if throttling and throttling.touches(level, quantile) else None
    need = _reservation(level, hiding, context.scaling_target_ratio)
    reservation = CORES.settle(need, ask.cpu_cores, bounds)
    if may_shrink or (steady.settled and ask.cpu_cores and reservation.amount > ask.cpu_cores):
        numbers["cpu_cores"] = reservation
    if ask.cpu_limit_cores:
        reserved = reservation.amount if numbers else 0
        cap = CORES.settle(
            _cap(steady, starts, throttling), ask.cpu_limit_cores, bounds, hold=_cap_hold(steady, starts)
        )
        if cap.amount < reserved:
            cap = cap._replace(amount=reserved, reason="A cap cannot lie below the reservation.")
        if may_shrink or ((throttling or numbers) and cap.amount > ask.cpu_limit_cores):
            numbers["cpu_limit_cores"] = cap
    return numbers


def _reservation(level: Level, throttling: Throttling | None, target_ratio: float | None) -> Need:
    amount, reason = max(level.amount, min(RESERVATION_MARGIN * level.amount, level.peak)), level.reason
    if throttling:
        # Use above the cap that throttled was measured without that cap, and hides nothing.
        held_back = min(amount, throttling.cap_cores or amount)
        if (wanted := held_back * (1 + throttling.ratio)) > amount:
            reason += f" Throttling hid more, so {wanted / amount - 1:.0%} is added."
            amount = wanted
    keep = 0.0
    if target_ratio:
        # An autoscaler holds use near its target whatever the ask is, so raising the ask to this would never end.
        keep = amount / target_ratio
        reason += f" It scales out at {target_ratio:.0%} of its ask, which is not cut below {CORES.describe(keep)}."
    # There is little margin to give away: an ask that is short by more than the histogram's precision does not stay.
    return Need(amount, reason, amount / BUCKET_RATIO, keep=keep)


def _cap(steady: Steady, starts: Starts, throttling: Throttling | None) -> Need:
    peak = max(steady.record.cpu_peak_cores(), last_start_peak(steady.record, starts, "cpu_peak_cores"))
    amount, reason = (
        CAP_MARGIN * peak,
        f"Its highest burst, starts included, was {CORES.describe(peak)}, and a cap adds {CAP_MARGIN - 1:.0%}.",
    )
    if throttling and THROTTLED_CAP_FACTOR * throttling.cap_cores > amount:
        amount = THROTTLED_CAP_FACTOR * throttling.cap_cores
        reason = f"It was throttled at {CORES.describe(throttling.cap_cores)}, so it gets half as much again."
    # A raise that ended throttling is not taken back.
    lifted = _lifted_cap_cores(steady)
    if THROTTLED_CAP_FACTOR * lifted > amount:
        reason += f" A cap of {CORES.describe(lifted)} throttled it, so it is not cut below half as much again."
    return Need(amount, reason, least=peak, keep=THROTTLED_CAP_FACTOR * lifted, peak=peak)


def _lifted_cap_cores(steady: Steady) -> float:
    caps = steady.record.slices["throttled_at_cores"]
    return round(highest(caps[steady.recent & _under_a_lifted_cap(steady.record)]), 3) if highest(caps) else 0


def _cap_hold(steady: Steady, starts: Starts) -> str | None:
    if not steady.mostly("watched_seconds"):
        return "because this history holds means, which hide short bursts"
    return None if starts.seen else "until a start has been seen"
