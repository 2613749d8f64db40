"""Finding places for allocations on the hosts that are kept, if need be by putting others out."""

import heapq
import math
from collections.abc import Iterable

import numpy as np

from capacity.packing.draining.board import LIFTED, Amounts, Board
from capacity.packing.draining.ejection import cheapest_ejections

HOSTS_TRIED = 40  # for each ejection, mostly those with the most room
COST_OF_WAITING = 0.25
# Against the cosine of ask and free room: filling a host, and joining a replica of one's own.
TIGHTNESS, STACKING_COST = 0.15, 0.02


def scarcity(board: Board) -> Amounts:
    """What one MHz and one MiB weigh: more for the resource of which less would be left on the kept hosts."""
    room = board.room[board.is_kept]
    left = np.maximum(room.sum(axis=0) - board.load, 0)
    weights: Amounts = 1 / (left + 0.05 * room.sum(axis=0) + 1)
    return weights


def largest_first(board: Board, allocations: Iterable[int], weights: Amounts) -> list[int]:
    chosen = np.fromiter(allocations, np.int64)
    ordered: list[int] = chosen[np.argsort(-(board.size[chosen] @ weights), kind="stable")].tolist()
    return ordered


def best_host(board: Board, a: int, weights: Amounts) -> int | None:
    """The one whose free room is most like the ask in shape, so that neither resource is stranded, and then in size."""
    hosts = board.targets(a).nonzero()[0]
    if not len(hosts):
        return None
    cpu, memory = board.ledger.free_cpu_mhz[hosts] * weights[0], board.ledger.free_memory_mib[hosts] * weights[1]
    ask_cpu, ask_memory = (board.size[a] * weights).tolist()
    length = math.hypot(ask_cpu, ask_memory) or 1
    along = cpu * (ask_cpu / length) + memory * (ask_memory / length)
    scores = (along + TIGHTNESS * length) / np.sqrt(cpu * cpu + memory * memory + 1e-30)
    held = board.ledger.hosts_of(board.group_of[a])
    best = int(hosts[scores.argmax()])
    if best in held:
        stacked = np.zeros(len(board.is_kept))
        stacked[list(held)] = list(held.values())
        best = int(hosts[(scores - STACKING_COST * stacked[hosts]).argmax()])
    return best


class Rehousing:
    """A guided ejection search: an allocation that keeps finding no place grows dearer to put out again."""

    def __init__(self, board: Board, chance: np.random.Generator) -> None:
        self._board, self._chance, self._weights = board, chance, scarcity(board)
        self._weight = board.size @ self._weights + 1e-12
        self._cost = self._weight.copy()
        self._was_on: dict[int, int] = {}
        self._waiting: list[tuple[float, int]] = []
        self.ejections = 0

    def empty(self, h: int, most_ejections: int, patience: int) -> bool:
        """It gives up once `patience` ejections have not lightened what waits, and then puts all back."""
        board, lightest, last_gain = self._board, math.inf, 0
        for a in board.residents[h].copy():
            self._take_out(a)
        while self._waiting:
            a = heapq.heappop(self._waiting)[1]
            if (target := best_host(board, a, self._weights)) is not None:
                board.put(a, target)
                continue
            if (waiting := self._weight[a] - sum(minus for minus, _ in self._waiting)) < 0.99 * lightest:
                lightest, last_gain = waiting, self.ejections
            if self.ejections >= min(most_ejections, last_gain + patience) or not self._push_in(a):
                self._undo()
                return False
        return True

    def _take_out(self, a: int) -> None:
        self._was_on.setdefault(a, self._board.host[a])
        self._board.lift(a)
        heapq.heappush(self._waiting, (-self._weight[a], a))

    def _undo(self) -> None:
        for a, h in self._was_on.items():
            if self._board.host[a] != LIFTED:
                self._board.lift(a)
            self._board.put(a, h)

    def _push_in(self, a: int) -> bool:
        """False if no host would take it even with room."""
        board = self._board
        hosts = (board.suiting(a) & (board.room >= board.size[a]).all(axis=1)).nonzero()[0]
        if not len(hosts):
            return False
        self.ejections += 1
        self._cost[a] += COST_OF_WAITING * self._weight[a]
        luck = self._chance.random(len(hosts)) * (board.free()[hosts] @ self._weights + 1e-9) ** 2
        for h, victims in cheapest_ejections(
            board, a, hosts[np.argsort(-luck)[:HOSTS_TRIED]], self._weights, self._cost
        ):
            if self._would_fit(a, h, victims):
                for victim in victims:
                    self._take_out(victim)
                board.put(a, h)
                return True
        heapq.heappush(self._waiting, (-self._weight[a], a))
        return True

    def _would_fit(self, a: int, h: int, victims: list[int]) -> bool:
        """By every rule, and not only in CPU and memory."""
        board = self._board
        for victim in victims:
            board.lift(victim)
        fits = board.fits(a, h)
        for victim in victims:
            board.put(victim, h)
        return fits
