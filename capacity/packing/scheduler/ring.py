"""Nomad does not rank every host: only the next few that fit, round and round its shuffled list."""

import math
from typing import TYPE_CHECKING

import numpy as np

from capacity.packing.scheduler.attributes import Mask, Numbers
from capacity.packing.scheduler.scoring import Scorer
from capacity.packing.scheduler.spreading import Scores

if TYPE_CHECKING:
    from capacity.packing.ledger import Ledger

MOST_SKIPPED = 3


def choose(scores: Scores, limit: int) -> tuple[int, int]:
    """The winner among the next `limit + MOST_SKIPPED` hosts, and how many were looked at: 0 for a whole round.

    The first few that score 0 or less are set aside, and compete only if the others run out.
    """
    seen, skipped = limit, []
    if scores.item(scores.argmin()) <= 0:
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


class Ring:
    """The hosts that a group fits on, in the shuffled order."""

    def __init__(self, ledger: "Ledger", g: int, scorer: Scorer, order: Numbers) -> None:
        self._ledger, self._g, self._scorer = ledger, g, scorer
        self._hosts, self._start = order[ledger.fitting(g)[order]], 0
        quotas = ledger.rules.quotas(g)
        self._host_quotas = [quota for quota in quotas if quota.codes is None]
        self._shared = [
            (quota.codes, quota.slack(ledger), dict[int, int]()) for quota in quotas if quota.codes is not None
        ]
        self.last_seen: int | None = None

    def place(self, count: int, limit: int) -> int:
        """Gives how many are left."""
        width, scorer = limit + MOST_SKIPPED, self._scorer
        comes_round = bool(self._shared) or count * width > len(self._hosts)
        if not comes_round:
            self._hosts = self._hosts[: count * width]
        scorer.rate(self._hosts)
        while count and len(self._hosts):
            if self._start + width > len(self._hosts):
                self._turn()
            window = self._hosts[self._start : self._start + width]
            winner, seen = choose(scorer.final(window), limit)
            scorer.place(h := window.item(winner))
            count -= 1
            if seen:
                self._start, self.last_seen = self._start + seen, window.item(seen - 1)
            if count and comes_round:
                self._look_again(h)
        return count

    def _look_again(self, h: int) -> None:
        for codes, slack, added in self._shared:
            code = codes.item(h)
            added[code] = added.get(code, 0) + 1
            if added[code] > slack[h]:
                self._keep(codes[self._hosts] != code)
        ledger = self._ledger
        if all(quota.allows(ledger, h) for quota in self._host_quotas) and ledger.has_room(self._g, h):
            self._scorer.rate(h)
        else:
            self._keep(self._hosts != h)

    def _keep(self, kept: Mask) -> None:
        self._hosts, self._start = self._hosts[kept], int(np.count_nonzero(kept[: self._start]))

    def _turn(self) -> None:
        if self._start:
            self._hosts, self._start = turned(self._hosts, self._start), 0


def turned(hosts: Numbers, start: int) -> Numbers:
    return np.concatenate((hosts[start:], hosts[:start]))
