"""Nomad does not rank every host: only the next few that fit, in its shuffled order."""

import math

from capacity.packing.scheduler.spreading import Scores

MOST_SKIPPED = 3
WIDE_LIMIT = 100


def first_limit(host_count: int, is_batch: bool) -> int:
    return 2 if is_batch or host_count < 4 else math.ceil(math.log2(host_count))


def choose(scores: Scores, limit: int) -> tuple[int, int]:
    """The winner among the next `limit + MOST_SKIPPED` hosts, and how many were looked at: 0 for a whole round.

    The first few that score 0 or less are set aside, and compete only if the others run out.
    """
    seen, skipped = limit, []
    if scores[scores.argmin()] <= 0:
        for index in (scores <= 0).nonzero()[0][:MOST_SKIPPED].tolist():
            if index < seen:
                seen += 1
                skipped.append(index)
    winner = int(scores[:seen].argmax())
    if winner in skipped:
        scores = scores[:seen].copy()
        scores[skipped[max(0, seen - len(scores)) :]] = -math.inf
        winner = int(scores.argmax())
    return winner, seen if seen <= len(scores) else 0
