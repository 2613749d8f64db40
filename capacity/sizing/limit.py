"""The memory limit: the peak on record, and room for what next week may add to it."""

import math
from typing import NamedTuple

from capacity.sizing.evidence import MemoryEvidence
from capacity.sizing.settling import PEAK_MARGIN, Need
from capacity.units import GIB, MIB, format_bytes

ERRATIC_SPREAD = 0.1  # daily peaks that differ by this much say little about the next one
SCRAPED_SHARE = 0.15  # of the peak, for what occasional readings miss


class Room(NamedTuple):
    """Records are broken in three ways: a peak recurs a little higher, usual use grows, or something new happens."""

    peak_share: float
    median_share: float
    # Something new, such as a job or a query, takes much the same whatever the size of the workload that runs it.
    surprise_gib: float  # where a day's peak is 1 GiB
    surprise_growth: float  # the power of a day's peak by which that grows
    surprise_peaks: float  # at most this many times the peak, so that a sidecar stays small


HARD_LIMIT = Room(PEAK_MARGIN - 1, 0.16, 0.5, 0, 4)  # reserved in full, so every byte costs
SOFT_LIMIT = Room(0.15, 0.5, 6.8, 0.25, 12)  # costs nothing until it is used


def limit_need(evidence: MemoryEvidence, room: Room, room_factor: float) -> Need:
    peak = evidence.peak
    median = evidence.steady.use.quantile(evidence.histogram, 0.5) or 0
    surprise = room_factor * _surprise(evidence, room)
    peak_share = room.peak_share + SCRAPED_SHARE * evidence.scraped
    added = room_factor * (peak_share * peak.amount + room.median_share * median) + surprise
    amount, reason = peak.amount + added, f"{peak.reason} The limit adds {format_bytes(added)} of room"
    reason += ", much of it because its daily peaks vary." if surprise > added / 3 else "."
    if evidence.cache and PEAK_MARGIN * evidence.seen_bytes > amount:
        amount = PEAK_MARGIN * evidence.seen_bytes
        reason = f"With page cache its use has reached {format_bytes(evidence.seen_bytes)}, which needs no more room."
    if evidence.lifetime_peak_bytes > amount:
        remembered = format_bytes(evidence.lifetime_peak_bytes)
        reason = f"No agent has seen a start, and the kernel remembers a peak of {remembered}."
    on_record = max(evidence.seen_bytes, evidence.lifetime_peak_bytes)
    # A limit that is close to this one stays only while it has half of the room.
    least = max(PEAK_MARGIN * peak.amount, peak.amount + added / 2, on_record)
    return Need(amount, reason, least, peak=on_record, basis=peak.reason)


def _surprise(evidence: MemoryEvidence, room: Room) -> float:
    peaks, weights = evidence.daily_peaks_bytes, evidence.daily_weights
    # The first and last days are partial, and would miss their peak.
    whole_days = [math.log(peak if peak > MIB else MIB) for peak in peaks.tolist()[1:-1]]
    # A leak makes daily peaks differ too, and so does a limit that is followed, but more room would only feed them.
    if evidence.leak or evidence.following or len(whole_days) < 2:
        return 0
    days = len(whole_days)
    spread = math.dist(whole_days, [sum(whole_days) / days] * days) / math.sqrt(days)
    erratic = min(1, spread / ERRATIC_SPREAD)
    usual_gib = float(peaks.dot(weights)) / sum(weights.tolist()) / GIB
    surprise = room.surprise_gib * math.pow(usual_gib, room.surprise_growth) * GIB
    return erratic * min(surprise, room.surprise_peaks * evidence.steady_peak_bytes)
