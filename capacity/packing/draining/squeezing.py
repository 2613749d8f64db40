"""Emptying the hosts that plain moves could not, within a budget of ejections."""

import numpy as np

from capacity.packing.draining.board import Board
from capacity.packing.draining.packing import drain_directly
from capacity.packing.draining.rehousing import Rehousing
from capacity.packing.progress import Progress

NEAR_ENOUGH, TIGHT = 0.02, 0.08  # shares of the room that are left over
MOST_EJECTIONS = 20_000
# Ejections with no gain before a host is given up. Where room is ample, a rule is in the way and more would not help.
PATIENCE_IF_TIGHT, PATIENCE = 300, 25
LEAST_IN_VAIN, MOST_IN_VAIN = 400, 4000


class Squeezing:
    def __init__(self, board: Board, fewest: int, seed: int, progress: Progress) -> None:
        self._board, self._fewest, self._chance, self._progress = board, fewest, np.random.default_rng(seed), progress
        self._spent, self._may_waste = 0, min(LEAST_IN_VAIN + len(board.host) // 6, MOST_IN_VAIN)

    def run(self, order: list[int], tried: list[int]) -> None:
        """The hosts that were tried come first, before cheaper ones use up the room."""
        untried = dict.fromkeys(order)
        while tried:
            for h in tried:
                del untried[h]
                self._try(h)
                self._progress(max(1 - len(untried) / len(order), self._spent / MOST_EJECTIONS))
            tried = drain_directly(self._board, list(untried), lambda share: None)

    def _try(self, h: int) -> None:
        board = self._board
        if board.is_kept.sum() <= self._fewest or not board.may_release(h):
            return
        slack, room = board.niches_of(h)
        most = MOST_EJECTIONS - self._spent if self._may_waste > 0 else 0
        if self._is_nearly_done(h):  # each ejection is one more move, so the very last hosts are worth only a few
            most = min(most, 10 + 2 * len(board.residents[h]))
        is_tight = (slack - 2 * board.room[h] < TIGHT * room).any()
        board.release(h)
        search = Rehousing(board, self._chance)
        if not search.empty(h, most, PATIENCE_IF_TIGHT if is_tight else PATIENCE):
            board.keep(h)
            self._may_waste -= search.ejections
        self._spent += search.ejections

    def _is_nearly_done(self, h: int) -> bool:
        """By the totals, this host is the last that could go, or those that could are a sliver of the fleet."""
        board = self._board
        room, load = board.room[board.is_kept].sum(axis=0), board.size.sum(axis=0)
        return bool((room - load < np.maximum(2 * board.room[h], NEAR_ENOUGH * load)).any())
