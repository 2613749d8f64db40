"""Finding places for allocations on the hosts that are kept, if need be by putting others out."""

import heapq
import random
from collections.abc import Iterable

import numpy as np

from capacity.packing.draining.board import LIFTED, Amounts, Board

HOSTS_TRIED = 48  # for each ejection
EXTRA_MOVE_COST = 1.25  # of putting out an allocation that would otherwise stay at home
STACKING_COST = 0.02  # of joining a replica of its own, against a cosine


def scarcity(board: Board) -> Amounts:
    """What one MHz and one MiB weigh: more for the resource of which less would be left on the kept hosts."""
    room = board.room[board.is_kept]
    left = np.maximum(room.sum(axis=0) - board.size.sum(axis=0), 0)
    weights: Amounts = 1 / (left + 0.05 * room.sum(axis=0) + 1)
    return weights


def largest_first(board: Board, allocations: Iterable[int], weights: Amounts) -> list[int]:
    chosen = np.fromiter(allocations, np.int64)
    ordered: list[int] = chosen[np.argsort(-(board.size[chosen] @ weights), kind="stable")].tolist()
    return ordered


def best_host(board: Board, a: int, weights: Amounts) -> int | None:
    """The one whose free room is most like the ask in shape, so that neither resource is stranded."""
    hosts = board.targets(a).nonzero()[0]
    if not len(hosts):
        return None
    cpu, memory = board.ledger.free_cpu_mhz[hosts] * weights[0], board.ledger.free_memory_mib[hosts] * weights[1]
    ask = board.size[a] * weights
    scores = (cpu * ask[0] + memory * ask[1]) / (np.sqrt((cpu * cpu + memory * memory) * (ask @ ask)) + 1e-30)
    held = board.ledger.hosts_of(board.group_of[a])
    best = int(hosts[scores.argmax()])
    if best in held:
        stacked = np.zeros(len(board.is_kept))
        stacked[list(held)] = list(held.values())
        best = int(hosts[(scores - STACKING_COST * stacked[hosts]).argmax()])
    return best


class Rehousing:
    """A guided ejection search: an allocation that keeps finding no place grows dearer to put out again."""

    def __init__(self, board: Board, chance: random.Random) -> None:
        self._board, self._chance, self._weights = board, chance, scarcity(board)
        self._cost = board.size @ self._weights + 1e-12
        self._plain_cost = self._cost.copy()
        self._was_on: dict[int, int] = {}
        self._waiting: list[tuple[float, int]] = []
        self.ejections = 0

    def empty(self, h: int, most_ejections: int) -> bool:
        """If it fails, all is put back."""
        board = self._board
        for a in board.residents[h].copy():
            self._take_out(a)
        while self._waiting:
            a = heapq.heappop(self._waiting)[1]
            if (target := best_host(board, a, self._weights)) is not None:
                board.put(a, target)
            elif self.ejections < most_ejections and board.suiting(a).any():
                self._push_in(a)
            else:
                self._undo()
                return False
        return True

    def _take_out(self, a: int) -> None:
        self._was_on.setdefault(a, self._board.host[a])
        self._board.lift(a)
        heapq.heappush(self._waiting, (-self._plain_cost[a], a))

    def _undo(self) -> None:
        for a, h in self._was_on.items():
            if self._board.host[a] != LIFTED:
                self._board.lift(a)
            self._board.put(a, h)

    def _push_in(self, a: int) -> None:
        board = self._board
        self.ejections += 1
        self._cost[a] += self._plain_cost[a]
        hosts = board.suiting(a).nonzero()[0].tolist()
        tried = self._chance.sample(hosts, min(HOSTS_TRIED, len(hosts)))
        for h, victims in self._cheapest_ejections(a, tried):
            for victim in victims:
                board.lift(victim)
            fits = board.targets(a)[h]  # by every rule, and not only in CPU and memory
            for victim in victims:
                board.put(victim, h)
            if fits:
                for victim in victims:
                    self._take_out(victim)
                board.put(a, h)
                return
        heapq.heappush(self._waiting, (-self._plain_cost[a], a))

    def _cheapest_ejections(self, a: int, hosts: list[int]) -> list[tuple[int, list[int]]]:
        """On each host at once, takes out whatever frees the most of what is lacking for its cost, until it is enough."""
        board, rows = self._board, np.arange(len(hosts))
        residents = np.full((len(hosts), max(1, *(len(board.residents[h]) for h in hosts))), -1)
        for row, h in enumerate(hosts):
            residents[row, : len(board.residents[h])] = board.residents[h]
        is_at_home = board.homes[residents] == np.array(hosts)[:, None]
        cost = self._cost[residents] * np.where(is_at_home, EXTRA_MOVE_COST, 1)
        is_left = (residents >= 0) & ~board.is_pinned[residents]
        cpu, memory = (board.size[residents] * self._weights).transpose(2, 0, 1)
        lacking = np.maximum(board.size[a] - board.free()[hosts], 0) * self._weights
        is_out = np.zeros_like(is_left)
        best, best_out = np.full(len(hosts), np.inf), is_out.copy()
        spent = np.zeros(len(hosts))
        while True:
            freed = (np.minimum(cpu, lacking[:, :1]) + np.minimum(memory, lacking[:, 1:])) * is_left
            is_enough = is_left & (cpu >= lacking[:, :1] - 1e-15) & (memory >= lacking[:, 1:] - 1e-15)
            finishing = np.where(is_enough, cost, np.inf)
            last = finishing.argmin(axis=1)
            is_better = spent + finishing[rows, last] < best
            best[is_better] = (spent + finishing[rows, last])[is_better]
            best_out[is_better] = is_out[is_better]
            best_out[rows[is_better], last[is_better]] = True
            gain = np.where(is_enough, 0, freed / cost)
            pick = gain.argmax(axis=1)
            spent += np.where(gain[rows, pick] > 0, cost[rows, pick], np.inf)
            if spent.min() >= best.min():
                break
            is_out[rows, pick], is_left[rows, pick] = True, False
            lacking = np.maximum(lacking - np.column_stack([cpu[rows, pick], memory[rows, pick]]), 0)
        return [
            (hosts[row], residents[row, best_out[row]].tolist()) for row in best.argsort()[:3] if best[row] < np.inf
        ]
