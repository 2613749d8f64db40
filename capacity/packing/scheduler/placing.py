"""Placing allocations job by job, as Nomad's evaluations do."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from capacity.packing.model import Algorithm
from capacity.packing.scheduler.sampling import MOST_SKIPPED, WIDE_LIMIT, choose, first_limit
from capacity.packing.scheduler.scoring import Scorer, summed
from capacity.packing.scheduler.spreading import spread_weight

if TYPE_CHECKING:
    from capacity.packing.ledger import Ledger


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
        * (group.count > 0)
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

    def place_on_each(self, g: int, count: int) -> int:
        for h in self._order[self._ledger.fitting(g)[self._order]].tolist():
            if count and self._ledger.fits(g, h):
                self._ledger.add(g, h)
                count -= 1
        return count

    def place(self, g: int, count: int) -> int:
        """Gives how many are left. The wide limit and the spread weights carry over to the job's later groups."""
        ledger, group = self._ledger, self._ledger.groups[g]
        scorer = Scorer(ledger, g, self._algorithm, self._spread_weight)
        if scorer.spreads or scorer.affinities is not None:
            self._limit = max(WIDE_LIMIT, group.count)
            self._spread_weight += spread_weight(group)
        elif not self._limit:
            in_reach = np.count_nonzero(ledger.rules.in_reach(g) & ledger.is_open)
            self._limit = first_limit(int(in_reach), group.type == "batch")
        affects_others = any(quota.codes is not None for quota in ledger.rules.quotas(g))
        while count and (placed := self._go_round(g, scorer, 1 if affects_others else count)):
            count -= placed
        return count

    def _go_round(self, g: int, scorer: Scorer, most: int) -> int:
        """Places until a host would come up twice. Until then, what was worked out at the start still holds."""
        order, limit, width = self._order, self._limit, self._limit + MOST_SKIPPED
        places = self._ledger.fitting(g)[order].nonzero()[0][: most * width]
        if not len(places):
            return 0
        hosts = order[places]
        total, counted = summed(scorer.own_parts(hosts))
        fixed = None if scorer.spreads else scorer.final(hosts, total, counted)
        start = placed = 0
        while not placed or (placed < most and start + width <= len(hosts)):
            window = slice(start, start + width)
            scores = scorer.final(hosts[window], total[window], counted[window]) if fixed is None else fixed[window]
            winner, seen = choose(scores, limit)
            scorer.place(hosts.item(start + winner))
            start, placed = start + seen, placed + 1
        if start:
            stop = places[start - 1] + 1
            self._order = np.concatenate((order[stop:], order[:stop]))
        return placed
