"""The memory reservation under oversubscription: usual use, and the part of its tail that a node cannot pool."""

import math

import numpy as np

from capacity.sizing.evidence import MemoryEvidence
from capacity.sizing.settling import Need
from capacity.sizing.steady import USUAL_QUANTILE
from capacity.sizing.tables import Histogram
from capacity.units import GIB, format_bytes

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
    amount = level.amount + room_factor * DRIFT_SHARE * level.amount + _tail_share(evidence, level.amount, room_factor)
    reason = (
        f"{level.reason} The reservation adds {format_bytes(amount - level.amount)} for drift and "
        f"toward the steady peak of {format_bytes(peak)}."
    )
    if node_bytes and peak - LENT_NODE_SHARE * node_bytes > amount:
        amount = peak - LENT_NODE_SHARE * node_bytes
        reason = (
            f"Its steady peak is {format_bytes(peak)}, and it cannot count on borrowing more than "
            f"{LENT_NODE_SHARE:.0%} of a node of {format_bytes(node_bytes)}."
        )
    usual_bytes = (evidence.steady.use.quantile(Histogram.MEMORY, 0.5) or 0) if evidence.cache else 0
    if usual_bytes > amount:
        reason += f" With its cache it usually holds {format_bytes(usual_bytes)}, and is not cut below that."
    return Need(amount, reason, least=level.amount, keep=usual_bytes)


def _tail_share(evidence: MemoryEvidence, level_bytes: float, room_factor: float) -> float:
    tail = max(evidence.steady_peak_bytes - level_bytes, 0)
    weights = evidence.daily_weights
    daily_tail = float(np.maximum(evidence.daily_peaks_bytes - level_bytes, 0) @ weights / weights.sum())
    return min(tail, room_factor * min(daily_tail + RARE_TAIL_SHARE * tail, TAIL_GIB * math.sqrt(tail / GIB) * GIB))
