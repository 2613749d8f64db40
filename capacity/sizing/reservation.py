"""The memory reservation under oversubscription: usual use, and the part of its tail that a node cannot pool."""

import math

import numpy as np

from capacity.sizing.evidence import MemoryEvidence
from capacity.sizing.settling import Need
from capacity.sizing.steady import USUAL_QUANTILE
from capacity.units import GIB, MIB, format_bytes

DRIFT_SHARE = 0.06  # usual use moves a little from week to week, and no neighbour lends for that
# Each tail pays into its node's shared slack. Slack pools as a root, so a large tail pays less of itself than a small
# one does: one of 1 GiB pays this much.
TAIL_GIB = 0.65
RARE_TAIL_SHARE = 0.25  # a tail pays at most what an average day reaches, and this much of the whole
LENT_NODE_SHARE = 0.25  # no workload counts on borrowing more of its node than this


def reservation_need(evidence: MemoryEvidence, room_factor: float, node_bytes: int | None) -> Need | None:
    level = evidence.steady.level(evidence.histogram, USUAL_QUANTILE)
    if level is None:
        return None
    peak = evidence.steady_peak_bytes
    # Shared and kernel memory are not anonymous, but cannot be dropped as cache can.
    pinned = max(peak - evidence.steady.use.peak(evidence.histogram), 0) if evidence.cache else 0
    usual, basis = level.amount + pinned, level.reason
    if pinned >= MIB:
        basis += f" It holds another {format_bytes(pinned)} that is not cache."
    amount = usual + room_factor * DRIFT_SHARE * usual + _tail_share(evidence, level.amount, pinned, room_factor)
    reason = (
        f"{basis} The reservation adds {format_bytes(amount - usual)} for drift and "
        f"toward the steady peak of {format_bytes(peak)}."
    )
    if node_bytes and peak - LENT_NODE_SHARE * node_bytes > amount:
        amount = peak - LENT_NODE_SHARE * node_bytes
        reason = (
            f"Its steady peak is {format_bytes(peak)}, and it cannot count on borrowing more than "
            f"{LENT_NODE_SHARE:.0%} of a node of {format_bytes(node_bytes)}."
        )
    return Need(amount, reason, least=usual, basis=basis)


def _tail_share(evidence: MemoryEvidence, level_bytes: float, pinned_bytes: float, room_factor: float) -> float:
    tail = max(evidence.steady_peak_bytes - pinned_bytes - level_bytes, 0)
    weights = evidence.daily_weights
    daily_tail = float(np.maximum(evidence.daily_peaks_bytes - level_bytes, 0).dot(weights)) / sum(weights.tolist())
    return min(tail, room_factor * min(daily_tail + RARE_TAIL_SHARE * tail, TAIL_GIB * math.sqrt(tail / GIB) * GIB))
