"""Keeping enough hosts that any few can be lost."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from math import comb

import numpy as np

from capacity.packing.draining.board import Board
from capacity.packing.ledger import Ledger
from capacity.packing.losses import Losing
from capacity.packing.model import Algorithm

MOST_COMBINATIONS = 200


class Spares:
    def __init__(self, count: int, algorithm: Algorithm, seed: int) -> None:
        self.count, self._algorithm, self._seed = count, algorithm, seed

    def fewer(self, count: int) -> "Spares":
        return Spares(count, self._algorithm, self._seed)

    def keep(self, board: Board, order: list[int]) -> Counter[int]:
        """Takes back released hosts for as long as one would help. Gives what none helps, as `exposed` does."""
        while True:
            kept, exposed, ledger = board.is_kept.sum(), Counter[int](), board.outcome()
            losing = Losing(ledger, self._algorithm, self._seed)
            for lost in self._losses(ledger):
                while (unplaced := losing.unplaced(lost)) and (h := _helper(board, order, unplaced)) is not None:
                    board.keep(h)
                    losing = Losing(board.outcome(), self._algorithm, self._seed)
                exposed |= Counter(unplaced)
            if board.is_kept.sum() == kept:
                return exposed

    def exposed(self, ledger: Ledger, groups: set[int] | None = None) -> Counter[int]:
        """The most allocations of each group that a loss leaves with no place. Only losses of `groups` are tried."""
        losing, exposed = Losing(ledger, self._algorithm, self._seed), Counter[int]()
        for lost in self._losses(ledger):
            if groups is None or any(not groups.isdisjoint(ledger.groups_on(h)) for h in lost):
                exposed |= Counter(losing.unplaced(lost))
        return exposed

    def _losses(self, ledger: Ledger) -> Iterator[tuple[int, ...]]:
        """Every choice of hosts, or where those are too many, hosts that are alike and the largest together."""
        asked = ledger.memory_mib - ledger.free_memory_mib
        hosts = sorted(np.flatnonzero(ledger.is_open).tolist(), key=lambda h: (-ledger.memory_mib[h], -asked[h]))
        count = min(self.count, len(hosts))
        if count <= 1 or comb(len(hosts), count) <= MOST_COMBINATIONS:
            yield from combinations(hosts, count)
            return
        by_cpu = sorted(hosts, key=lambda h: ledger.free_cpu_mhz[h] - ledger.cpu_mhz[h])
        alike = sorted(
            hosts, key=lambda h: (ledger.hosts[h].pool, ledger.hosts[h].node_class, ledger.hosts[h].datacenter)
        )
        for ordered in (hosts, by_cpu, alike):
            yield from (tuple(ordered[start : start + count]) for start in range(0, len(hosts), count))


def _helper(board: Board, order: list[int], unplaced: dict[int, int]) -> int | None:
    """Of the released hosts that take most of the groups, the best to keep that has room for all, else the best."""
    ledger = board.ledger
    taken = sum(ledger.fitting(g).astype(int) for g in unplaced) * ~board.is_kept
    if not taken.any():
        return None
    cpu = sum(ledger.cpu_ask_mhz(g) * count for g, count in unplaced.items())
    memory = sum(ledger.groups[g].size.memory_mib * count for g, count in unplaced.items())
    is_enough = (ledger.free_cpu_mhz >= cpu) & (ledger.free_memory_mib >= memory)
    return max(reversed(order), key=lambda h: (taken[h], is_enough[h]))
