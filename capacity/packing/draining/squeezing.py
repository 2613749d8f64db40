"""Emptying the hosts that plain moves could not, within a budget of ejections."""

import numpy as np

from capacity.packing.draining.board import Board
from capacity.packing.draining.packing import drain_directly
from capacity.packing.draining.rehousing import Rehousing
from capacity.packing.progress import Progress

NEAR_ENOUGH, TIGHT = 0.02, 0.08  # shares of the room that are left over
MOST_EJECTIONS, VAST = 20_000, 25_000  # beyond so many allocations the budget shrinks, as there they are small
# Ejections with no gain before a host is given up. Where room is ample, a rule is in the way and more would not help.
PATIENCE_IF_TIGHT, PATIENCE = 300, 25
LEAST_IN_VAIN, MOST_IN_VAIN, MOST_FRUITLESS_ROUNDS = 400, 4000, 40


class Squeezing:
    def __init__(self, board: Board, fewest: int, seed: int, progress: Progress, is_thrifty: bool = True) -> None:
        """Each ejection is one more move. If it is thrifty, the very last hosts are worth only a few."""
        self._is_thrifty = is_thrifty
        self._board, self._fewest, self._chance, self._progress = board, fewest, np.random.default_rng(seed), progress
        self._budget = MOST_EJECTIONS * VAST // max(len(board.host), VAST)
        self._spent, self._may_waste = 0, min(LEAST_IN_VAIN + len(board.host) // 6, MOST_IN_VAIN)

    def run(self, order: list[int], tried: list[int]) -> None:
        """The hosts that were tried come first, before cheaper ones use up the room."""
        untried, fruitless, kept = dict.fromkeys(order), 0, self._board.is_kept.sum()
        while tried and fruitless < MOST_FRUITLESS_ROUNDS:
            for h in tried:
                del untried[h]
                self._try(h)
                self._progress(max(1 - len(untried) / len(order), self._spent / self._budget))
            tried = drain_directly(self._board, list(untried), lambda share: None)
            fruitless = 0 if self._board.is_kept.sum() < kept else fruitless + 1
            kept = self._board.is_kept.sum()

    def _try(self, h: int) -> None:
        board = self._board
        if board.is_kept.sum() <= self._fewest or not board.may_release(h):
            return
        slack, room = board.niches_of(h)
        most = self._budget - self._spent if self._may_waste > 0 else 0
        if self._is_thrifty and self._is_nearly_done(h):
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
        room, load = board.room[board.is_kept].sum(axis=0), board.load
        return bool((room - load < np.maximum(2 * board.room[h], NEAR_ENOUGH * load)).any())
