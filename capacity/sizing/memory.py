"""Memory: steady state sets the reservation; startup, rare peaks and kills set the limit."""

import math
from dataclasses import dataclass

import numpy as np

from capacity.sizing.advice import Ask, Context
from capacity.sizing.kills import Kills
from capacity.sizing.policies import POLICIES
from capacity.sizing.settling import BYTES, Bounds, Need, Number
from capacity.sizing.settling import PEAK_MARGIN as PEAK_MARGIN
from capacity.sizing.startup import Starts
from capacity.sizing.steady import Steady
from capacity.sizing.tables import Histogram, highest
from capacity.units import GIB, MIB, format_bytes

QUANTILE = 0.95
RESERVATION_MARGIN = 1.08
TAIL_WEIGHT = 0.4  # of the root of the GiB between the quantile and the peak: neighbours seldom peak together
ERRATIC_SPREAD = 0.1  # daily peaks that differ by this much say little about the next one
NEAR_LIMIT_SHARE = 0.9


@dataclass(frozen=True)
class Headroom:
    """A limit is a multiple of the peak, plus a share of the median for growth, plus room for a surprise."""

    peak_factor: float
    median_share: float
    surprise_gib: float  # for an erratic workload that peaks at 1 GiB; for a smaller one, that many times its peak
    surprise_growth: float  # the power of the peak by which that grows


HARD_LIMIT = Headroom(PEAK_MARGIN, 0.2, 0.5, 0)  # reserved in full, so every byte costs
SOFT_LIMIT = Headroom(1.4, 0.6, 4, 0.25)  # costs nothing until it is used


@dataclass(frozen=True)
class MemoryEvidence:
    steady: Steady
    starts: Starts
    kills: Kills | None
    leaking: bool

    @property
    def lifetime_peak_bytes(self) -> float:
        """The only trace of a start that nobody saw. It includes page cache, so it gets no margin."""
        return 0 if self.starts.seen else highest(self.steady.record.runs["lifetime_peak_bytes"])

    def peak(self) -> Number:
        """The most that it is known to want."""
        record, startup = self.steady.record, self.starts.startup
        peaks = [
            (record.memory_peak_bytes, "Its highest use on record is {}."),
            (self.starts.last_memory_bytes, "Its last known start took {}."),
        ]
        if startup and startup.memory_bytes:
            peaks.insert(0, (startup.memory_bytes, "It takes {} while starting."))
        if self.kills:
            killed_at = format_bytes(self.kills.at_bytes)
            peaks.append((self.kills.wanted_bytes, f"It was killed at {killed_at}, so it is taken to need {{}}."))
        amount, reason = max(peaks, key=lambda peak: peak[0])
        return Number(amount, reason.format(format_bytes(amount)))


def size_memory(evidence: MemoryEvidence, ask: Ask, context: Context, *, may_shrink: bool) -> dict[str, Number]:
    """With oversubscription it is both numbers or neither, since a lone `memory_bytes` is read as a hard limit."""
    oversubscription, room = context.oversubscription, POLICIES[context.policy].room_factor
    bounds = Bounds(context.tuning.memory_floor_bytes, context.tuning.memory_ceiling_bytes)
    reservation_need = _reservation(evidence.steady, room)
    if reservation_need is None and not evidence.peak().amount:
        return {}
    limit_need = _limit(evidence, SOFT_LIMIT if oversubscription else HARD_LIMIT, room)
    if reservation_need is None or not may_shrink:
        return _growth(evidence, ask, reservation_need, limit_need, bounds, oversubscription=oversubscription)
    hold = "until a week has passed without a kill" if evidence.kills and evidence.kills.recent else None
    limit = BYTES.settle(limit_need, ask.memory_limit_bytes or ask.memory_bytes, bounds, hold=hold)
    if not oversubscription:
        return {"memory_bytes": limit}
    return _pair(BYTES.settle(reservation_need, ask.memory_bytes, bounds), limit)


def _growth(
    evidence: MemoryEvidence,
    ask: Ask,
    reservation_need: Need | None,
    limit_need: Need,
    bounds: Bounds,
    *,
    oversubscription: bool,
) -> dict[str, Number]:
    # Setting a limit where there is none would be a shrink. After a kill, a lone ask is taken to be the limit.
    asked_limit = ask.memory_limit_bytes or (ask.memory_bytes if evidence.kills else None)
    if not asked_limit:
        return {}
    hold = "until there is more history"
    limit = Number(asked_limit, f"The ask stays {hold}.")
    reservation = limit._replace(amount=ask.memory_bytes or asked_limit)
    unchanged = (reservation.amount, limit.amount)
    if evidence.peak().amount >= NEAR_LIMIT_SHARE * asked_limit:
        limit = BYTES.settle(limit_need, asked_limit, bounds, hold=hold)
    if oversubscription and reservation_need and evidence.steady.settled:
        reservation = BYTES.settle(reservation_need, reservation.amount, bounds, hold=hold)
    if (reservation.amount, limit.amount) == unchanged:
        return {}
    return _pair(reservation, limit) if oversubscription else {"memory_bytes": limit}


def _pair(reservation: Number, limit: Number) -> dict[str, Number]:
    if reservation.amount > limit.amount:
        limit = Number(reservation.amount, "A limit cannot lie below the reservation.")
    return {"memory_bytes": reservation, "memory_max_bytes": limit}


def _reservation(steady: Steady, room: float) -> Need | None:
    level = steady.level(Histogram.MEMORY, QUANTILE)
    if level is None:
        return None
    peak = highest(steady.record.slices["memory_peak_bytes"][steady.slices])
    tail = peak - level.amount
    return Need(
        level.amount
        + room * ((RESERVATION_MARGIN - 1) * level.amount + min(tail, TAIL_WEIGHT * math.sqrt(tail / GIB) * GIB)),
        f"{QUANTILE:.0%} of {level.source} is at or under {format_bytes(level.amount)}. The reservation adds "
        f"{RESERVATION_MARGIN - 1:.0%} and part of the way to the steady peak of {format_bytes(peak)}.",
    )


def _limit(evidence: MemoryEvidence, headroom: Headroom, room: float) -> Need:
    peak, steady = evidence.peak(), evidence.steady
    median = steady.quantile(Histogram.MEMORY, 0.5, steady.slices) or 0
    # A leak makes daily peaks differ too, but it is no surprise, and more room would only feed it.
    erratic = 0 if evidence.leaking else _erratic(steady)
    peak_gib = peak.amount / GIB
    surprise = erratic * headroom.surprise_gib * min(peak_gib**headroom.surprise_growth, 4 * peak_gib) * GIB
    amount = headroom.peak_factor * peak.amount + headroom.median_share * median + surprise
    amount = peak.amount + room * (amount - peak.amount)
    reason = f"{peak.reason} The limit adds {format_bytes(amount - peak.amount)} of room"
    reason += ", much of it because its daily peaks vary." if surprise > (amount - peak.amount) / 3 else "."
    if evidence.lifetime_peak_bytes > amount:
        reason = f"No start was seen, and the kernel remembers a peak of {format_bytes(evidence.lifetime_peak_bytes)}."
    return Need(
        amount,
        reason,
        max(PEAK_MARGIN * peak.amount, evidence.lifetime_peak_bytes),
        max(peak.amount, evidence.lifetime_peak_bytes),
    )


def _erratic(steady: Steady) -> float:
    """From 0, where every day peaks alike, to 1."""
    peaks = steady.daily_memory_peaks()[1:-1]  # the first and last days are partial, and would miss their peak
    return min(1, float(np.log(np.maximum(peaks, MIB)).std()) / ERRATIC_SPREAD) if len(peaks) > 1 else 0
