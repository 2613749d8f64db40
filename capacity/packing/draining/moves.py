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
    for g, change in changes.items():
        yield from _paired(board.start, g, list((-change).elements()), list(change.elements()))


def _paired(ledger: Ledger, g: int, leaving: list[int], arriving: list[int]) -> Iterator[Step]:
    """Two replicas that traded racks under distinct_property would wait for each other, so they keep those first."""
    racks = [quota.codes for quota in ledger.rules.quotas(g) if quota.codes is not None]
    datacenters = [ledger.rules.attributes.column("${node.datacenter}").codes]
    for shared in (racks + datacenters, racks or datacenters, datacenters, []):
        targets, unpaired = defaultdict(list), []
        for h in arriving:
            targets[tuple(codes[h] for codes in shared)].append(h)
        for h in leaving:
            if near := targets[tuple(codes[h] for codes in shared)]:
                yield Step(g, h, near.pop())
            else:
                unpaired.append(h)
        leaving, arriving = unpaired, [h for each in targets.values() for h in each]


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
