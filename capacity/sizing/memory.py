"""Memory: steady state sets the reservation; startup, rare peaks and kills set the limit."""

from typing import NamedTuple

from capacity.sizing.advice import Ask, Context
from capacity.sizing.evidence import MemoryEvidence
from capacity.sizing.limit import HARD_LIMIT, SOFT_LIMIT, limit_need
from capacity.sizing.policies import POLICIES
from capacity.sizing.reservation import reservation_need
from capacity.sizing.settling import BYTES, Bounds, Need, Number
from capacity.sizing.settling import PEAK_MARGIN as PEAK_MARGIN
from capacity.units import MIB, format_bytes

NEAR_LIMIT_SHARE = 0.9
# Beside its heap, a runtime holds its collector's tables, which grow with the heap, and code and stacks, which do not.
HEAP_OVERHEAD_SHARE, HEAP_OVERHEAD_BYTES = 0.1, 256 * MIB


class Needs(NamedTuple):
    reservation: Need | None
    limit: Need
    bounds: Bounds


def size_memory(evidence: MemoryEvidence, ask: Ask, context: Context, *, may_shrink: bool) -> dict[str, Number]:
    """With oversubscription it is both numbers or neither, since a lone `memory_bytes` is read as a hard limit."""
    asked_limit = ask.memory_limit_bytes or ask.memory_bytes
    needs = _needs(evidence, asked_limit, context)
    if not evidence.peak.amount and (needs.reservation is None or not may_shrink):
        return {}
    if needs.reservation is None or not may_shrink:
        return _growth(evidence, ask, needs, oversubscription=context.oversubscription)
    stalling = "while it waits for memory" if evidence.pressure else None
    hold = "until a week has passed without a kill" if evidence.killed_lately else stalling
    limit = BYTES.settle(needs.limit, asked_limit, needs.bounds, hold=hold)
    if asked_limit and limit.amount < asked_limit and not context.heap_bytes:
        limit = limit._replace(reason=f"{limit.reason} If it has a fixed heap, such as -Xmx, stay above that.")
    if not context.oversubscription:
        return {"memory_bytes": limit}
    return _pair(BYTES.settle(needs.reservation, ask.memory_bytes, needs.bounds, hold=stalling), limit)


def _needs(evidence: MemoryEvidence, asked_limit: int | None, context: Context) -> Needs:
    room_factor = POLICIES[context.policy].room_factor
    reservation = reservation_need(evidence, room_factor, context.node_memory_bytes)
    limit = limit_need(evidence, SOFT_LIMIT if context.oversubscription else HARD_LIMIT, room_factor)
    if evidence.kills and evidence.kills.stray and evidence.kills.at_bytes > limit.amount:
        held = f"It was killed far below a limit of {format_bytes(evidence.kills.at_bytes)}, so its limit is only held."
        limit = limit._replace(keep=max(limit.keep, evidence.kills.at_bytes), reason=f"{limit.reason} {held}")
    if context.heap_bytes:
        reservation = reservation and _above_heap(reservation, context.heap_bytes)
        limit = _above_heap(limit, context.heap_bytes)
        limit = limit._replace(peak=max(limit.peak, _with_overhead(context.heap_bytes)))
    most = min(_stops(evidence, limit, asked_limit, context.node_memory_bytes), default=None)
    bounds = Bounds(context.tuning.memory_floor_bytes, context.tuning.memory_ceiling_bytes)
    return Needs(reservation and reservation._replace(most=most), limit._replace(most=most), bounds)


def _with_overhead(heap_bytes: int) -> float:
    return (1 + HEAP_OVERHEAD_SHARE) * heap_bytes + min(heap_bytes, HEAP_OVERHEAD_BYTES)


def _above_heap(need: Need, heap_bytes: int) -> Need:
    least = _with_overhead(heap_bytes)
    reason = f"Its heap may grow to {format_bytes(heap_bytes)}, which is {format_bytes(least)} with overhead."
    return need._replace(least=max(need.least, least), reason=reason if least > need.amount else need.reason)


def _stops(evidence: MemoryEvidence, limit: Need, asked_limit: int | None, node_bytes: int | None) -> list[Number]:
    """Where more room would do no good."""
    stops, asked = [], asked_limit or 0
    if node_bytes and max(evidence.peak.amount, limit.peak) <= node_bytes:
        stops.append(Number(node_bytes // MIB * MIB, "It stops at the size of the largest node."))
    if evidence.following:
        followed = max(evidence.following.limits_bytes[-1], asked)
        stops.append(Number(followed, "Its use follows its limit, so it is not raised again."))
    if evidence.leak and evidence.kills and evidence.kills.outgrown_bytes:
        outgrown = max(evidence.kills.outgrown_bytes, asked)
        stops.append(Number(outgrown, "It has kept rising through one limit after another, so it is not raised again."))
    return stops


def _growth(evidence: MemoryEvidence, ask: Ask, needs: Needs, *, oversubscription: bool) -> dict[str, Number]:
    # Setting a limit where there is none would be a shrink. After a kill, a lone ask is taken to be the limit.
    asked_limit = ask.memory_limit_bytes or (ask.memory_bytes if evidence.kills else None)
    if not asked_limit:
        return {}
    hold = "until there is more history"
    limit = Number(asked_limit, f"The ask stays {hold}.")
    reservation = limit._replace(amount=ask.memory_bytes or asked_limit)
    unchanged = (reservation.amount, limit.amount)
    if oversubscription and needs.reservation and evidence.steady.settled:
        reservation = BYTES.settle(needs.reservation, reservation.amount, needs.bounds, hold=hold)
    near = evidence.peak.amount >= NEAR_LIMIT_SHARE * asked_limit
    if near or asked_limit < max(evidence.seen_bytes, needs.bounds.floor or 0, reservation.amount * oversubscription):
        limit = BYTES.settle(needs.limit, asked_limit, needs.bounds, hold=hold)
    if (reservation.amount, limit.amount) == unchanged:
        return {}
    return _pair(reservation, limit) if oversubscription else {"memory_bytes": limit}


def _pair(reservation: Number, limit: Number) -> dict[str, Number]:
    if reservation.amount > limit.amount:
        limit = limit._replace(amount=reservation.amount, reason="A limit cannot lie below the reservation.")
    return {"memory_bytes": reservation, "memory_max_bytes": limit}
