"""An order of moves from the start to a board's placement, in which each fits when its turn comes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from capacity.packing.draining.board import Board
from capacity.packing.ledger import Ledger


class Step(NamedTuple):
    g: int
    source: int
    target: int


def ordered_moves(board: Board, drained: list[int]) -> list[Step] | None:
    """`None` if there are moves that block each other and no host has room for one of them to wait on."""
    turn = {h: place for place, h in enumerate(drained)}
    waiting = sorted(_net_moves(board), key=lambda step: turn.get(step.source, -1))
    ledger, done = board.start.copy(), list[Step]()
    detours_left = len(waiting)
    while waiting:
        count = len(done)
        waiting = [step for step in waiting if not _make(board, ledger, step, done)]
        if len(done) == count:
            waiting = _with_detours(board, ledger, waiting, done)
            detours_left -= len(done) - count
            if len(done) == count or detours_left < 0:
                return None
    return done


def _net_moves(board: Board) -> Iterator[Step]:
    """Replicas are alike, so two that would trade places stay, and as few as can be leave their datacenter."""
    changes: dict[int, Counter[int]] = defaultdict(Counter)
    for a in board.moved():
        changes[board.group_of[a]][board.home[a]] -= 1
        changes[board.group_of[a]][board.host[a]] += 1
    hosts = board.start.hosts
    for g, change in changes.items():
        arriving: dict[str, list[int]] = defaultdict(list)
        for h in change.elements():
            arriving[hosts[h].datacenter].append(h)
        leaving = []
        for h in (-change).elements():
            if near := arriving[hosts[h].datacenter]:
                yield Step(g, h, near.pop())
            else:
                leaving.append(h)
        far = [h for each in arriving.values() for h in each]
        yield from (Step(g, source, target) for source, target in zip(leaving, far, strict=True))


def _make(board: Board, ledger: Ledger, step: Step, done: list[Step]) -> bool:
    ledger.remove(step.g, step.source)
    fits = ledger.fits(step.g, step.target) and board.apartness.allows(ledger, step.g, step.target)
    ledger.add(step.g, step.target if fits else step.source)
    if fits:
        done.append(step)
    return fits


def _with_detours(board: Board, ledger: Ledger, waiting: list[Step], done: list[Step]) -> list[Step]:
    """Clears the way onto one host, by way of hosts that no move is bound for, such as those that are going."""
    awaited = {step.target for step in waiting}
    is_quiet = np.ones(len(ledger.hosts), bool)
    is_quiet[list(awaited)] = False
    for place, step in sorted(enumerate(waiting), key=lambda pair: -ledger.groups[pair[1].g].size.memory_mib):
        if step.source in awaited:
            for stop in np.flatnonzero(ledger.fitting(step.g) & is_quiet).tolist():
                if _make(board, ledger, step._replace(target=stop), done):
                    return [*waiting[:place], *waiting[place + 1 :], step._replace(source=stop)]
    return waiting
