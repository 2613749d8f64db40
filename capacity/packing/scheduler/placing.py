"""Placing allocations job by job, as Nomad's evaluations do."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from capacity.packing.model import Algorithm
from capacity.packing.scheduler.ring import Ring, turned
from capacity.packing.scheduler.scoring import Scorer

if TYPE_CHECKING:
    from capacity.packing.ledger import Ledger

WIDE_LIMIT = 100


def schedule(
    ledger: "Ledger", wanted: Mapping[int, int] | None = None, algorithm: Algorithm = "binpack", seed: int = 0
) -> dict[int, int]:
    """Adds so many allocations of each group, or all that are missing. Gives how many found no place, by group.

    System jobs go first, then the others by priority, and else in the order given.
    """
    random, jobs, unplaced = np.random.default_rng(seed % 2**64), defaultdict(list), {}
    counts = _missing(ledger) if wanted is None else wanted
    for g in sorted(counts, key=lambda g: (not ledger.groups[g].is_system, -ledger.groups[g].priority)):
        if counts[g] > 0:
            jobs[ledger.groups[g].job].append(g)
    for members in jobs.values():
        evaluation = _Evaluation(ledger, algorithm, random)
        if len(members) > 1:
            random.shuffle(members)  # Nomad keeps them in a map
        for g in members:
            if not ledger.groups[g].is_system:
                unplaced[g] = evaluation.place(g, counts[g])
            else:
                left = evaluation.place_on_each(g, counts[g])
                unplaced[g] = _lacking(ledger, g) if wanted is None else left
    return {g: count for g, count in unplaced.items() if count}


def _missing(ledger: "Ledger") -> dict[int, int]:
    return {
        g: (len(ledger.hosts) if group.is_system else group.count - sum(ledger.hosts_of(g).values()))
        for g, group in enumerate(ledger.groups)
    }


def _lacking(ledger: "Ledger", g: int) -> int:
    """Hosts that should run a system job and have no room for it. One that a rule filters out is no failure."""
    lacking = ledger.feasible(g) & ledger.is_open
    lacking[list(ledger.hosts_of(g))] = False
    for quota in ledger.rules.quotas(g):
        lacking &= quota.most >= 0 if quota.codes is None else quota.allowing(ledger)
    return int(np.count_nonzero(lacking))


class _Evaluation:
    """One shuffle serves the whole job, and each placement goes on round it from where the last one stopped."""

    def __init__(self, ledger: "Ledger", algorithm: Algorithm, random: np.random.Generator) -> None:
        self._ledger, self._algorithm = ledger, algorithm
        self._order, self._limit, self._spread_weight = random.permutation(len(ledger.hosts)), 0, 0
        self._last_seen: int | None = None

    def place_on_each(self, g: int, count: int) -> int:
        for h in self._order[self._ledger.fitting(g)[self._order]].tolist():
            if count and self._ledger.fits(g, h):
                self._ledger.add(g, h)
                count -= 1
        return count

    def place(self, g: int, count: int) -> int:
        """Gives how many are left. The wide limit and the spread weights carry over to the job's later groups."""
        scorer = Scorer(self._ledger, g, self._algorithm, self._spread_weight)
        self._spread_weight += scorer.spread_weight
        if scorer.has_preferences:
            self._limit = max(WIDE_LIMIT, self._ledger.groups[g].count)
        if self._last_seen is not None:
            self._order = turned(self._order, int((self._order == self._last_seen).argmax()) + 1)
        ring = Ring(self._ledger, g, scorer, self._order)
        left = ring.place(count, self._limit or self._narrow_limit(g))
        self._last_seen = ring.last_seen
        return left

    def _narrow_limit(self, g: int) -> int:
        host_count = np.count_nonzero(self._ledger.rules.in_reach(g) & self._ledger.is_open)
        return 2 if self._ledger.groups[g].type == "batch" or host_count < 4 else math.ceil(math.log2(host_count))
