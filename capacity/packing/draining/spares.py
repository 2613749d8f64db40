"""Keeping enough hosts that any few can be lost."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import combinations
from math import comb

import numpy as np

from capacity.packing.adding import MOST_ROUNDS, like, with_hosts
from capacity.packing.draining.board import Board
from capacity.packing.ledger import Ledger
from capacity.packing.losses import Losing
from capacity.packing.model import Algorithm
from capacity.packing.progress import Progress

MOST_COMBINATIONS, MOST_RECONSIDERED = 200, 30


class Spares:
    def __init__(self, count: int, algorithm: Algorithm, seed: int) -> None:
        self.count = count
        # The same losses are asked of the same ledger again and again, so it must not change afterwards.
        self.losing = lru_cache(8)(lambda ledger: Losing(ledger, algorithm, seed))

    def keep(self, board: Board, order: list[int], progress: Progress) -> Ledger:
        """Takes back released hosts for as long as one would help. Gives the board's outcome."""
        ledger = board.outcome()
        while True:
            before, losses = ledger, list(_losses(ledger, self.count))
            for done, lost in enumerate(losses):
                progress(done / len(losses))
                while (h := _helper(board, order, self.losing(ledger).unplaced(lost))) is not None:
                    board.keep(h)
                    ledger = board.outcome()
            if ledger is before:
                return ledger

    def add(self, ledger: Ledger) -> Ledger:
        """With new hosts like those whose loss leaves something with no place, for as long as one would help."""
        start, first = ledger, len(ledger.hosts)
        while True:
            before = ledger
            for lost in list(_losses(ledger, self.count)):
                while (added := len(ledger.hosts) - first) < MOST_ROUNDS:
                    if (grown := self._with_a_twin(ledger, lost, added + 1)) is None:
                        break
                    ledger = grown
            if ledger is before:
                return self._without_needless(start, ledger)

    def _without_needless(self, start: Ledger, grown: Ledger) -> Ledger:
        """A later one may do the work of an earlier."""
        twins = list(grown.hosts[len(start.hosts) :])
        if not 1 < len(twins) <= MOST_RECONSIDERED:
            return grown
        excused = self.exposed(grown)
        for twin in sorted(twins, key=lambda host: host.memory_mib):
            others = [each for each in twins if each is not twin]
            trial = with_hosts(start, [like(each, number, "spare") for number, each in enumerate(others, 1)])
            if self.are_enough(trial, excused):
                twins, grown = others, trial
        return grown

    def _with_a_twin(self, ledger: Ledger, lost: tuple[int, ...], number: int) -> Ledger | None:
        if not (wanting := self._wanting(ledger, lost)):
            return None
        for h in lost:
            if not wanting.keys().isdisjoint(ledger.groups_on(h)):
                grown = with_hosts(ledger, [replace(like(ledger.hosts[h], number, "spare"), is_eligible=True)])
                if sum(self.losing(grown).unplaced(lost).get(g, 0) for g in wanting) < sum(wanting.values()):
                    return grown
        return None

    def _wanting(self, ledger: Ledger, lost: tuple[int, ...]) -> dict[int, int]:
        """What the loss leaves with no place. A group that only one host suits is left aside: no spare is for it."""
        unplaced = self.losing(ledger).unplaced(lost)
        return {g: count for g, count in unplaced.items() if _has_a_choice(ledger, g)}

    def exposed(self, ledger: Ledger, groups: set[int] | None = None) -> Counter[int]:
        """The most allocations of each group that a loss leaves with no place. Only losses of `groups` are tried."""
        exposed = Counter[int]()
        for lost in _losses(ledger, self.count):
            if groups is None or any(not groups.isdisjoint(ledger.groups_on(h)) for h in lost):
                exposed |= Counter(self.losing(ledger).unplaced(lost))
        return exposed

    def are_enough(self, ledger: Ledger, excused: Counter[int]) -> bool:
        return all(Counter(self.losing(ledger).unplaced(lost)) <= excused for lost in _losses(ledger, self.count))

    def held(self, ledger: Ledger) -> int:
        """How many of them can be lost."""

        def fails(count: int) -> bool:
            return any(self._wanting(ledger, lost) for lost in _losses(ledger, count))

        most = min(self.count, int(ledger.is_open.sum()) - 1)
        return bisect_left(range(1, most), True, key=fails) if fails(most) else most


def _has_a_choice(ledger: Ledger, g: int) -> bool:
    """A host that it runs on suits it, though it be ineligible now."""
    suiting = ledger.feasible(g).copy()
    suiting[list(ledger.hosts_of(g))] = True
    return bool(np.count_nonzero(suiting) > 1)


def _losses(ledger: Ledger, count: int) -> Iterator[tuple[int, ...]]:
    """Every choice of hosts, or where those are too many, hosts that are alike and the largest together."""
    asked = ledger.memory_mib - ledger.free_memory_mib
    hosts = sorted(np.flatnonzero(ledger.is_open).tolist(), key=lambda h: (-ledger.memory_mib[h], -asked[h]))
    count = min(count, len(hosts))
    if count <= 1 or comb(len(hosts), count) <= MOST_COMBINATIONS:
        yield from combinations(hosts, count)
        return
    by_cpu = sorted(hosts, key=lambda h: ledger.free_cpu_mhz[h] - ledger.cpu_mhz[h])
    alike = sorted(hosts, key=lambda h: (ledger.hosts[h].pool, ledger.hosts[h].node_class, ledger.hosts[h].datacenter))
    for ordered in (hosts, by_cpu, alike):
        yield from (tuple(ordered[start : start + count]) for start in range(0, len(hosts), count))


def _helper(board: Board, order: list[int], unplaced: dict[int, int]) -> int | None:
    """Of the released hosts that take most of the groups, the best to keep that has room for all, else the best."""
    if not unplaced:
        return None
    ledger = board.ledger
    taken = sum(ledger.fitting(g).astype(int) for g in unplaced) * ~board.is_kept
    if not taken.any():
        return None
    cpu = sum(ledger.cpu_ask_mhz(g) * count for g, count in unplaced.items())
    memory = sum(ledger.groups[g].size.memory_mib * count for g, count in unplaced.items())
    is_enough = (ledger.free_cpu_mhz >= cpu) & (ledger.free_memory_mib >= memory)
    return max(reversed(order), key=lambda h: (taken[h], is_enough[h]))
