"""The cheapest set of hosts that was found to hold a placement with its spares, and how to get there."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from capacity.packing.draining import packing
from capacity.packing.draining.board import Board
from capacity.packing.draining.bounds import fewest_nodes
from capacity.packing.draining.moves import Step, ordered_moves
from capacity.packing.draining.spares import Spares
from capacity.packing.draining.squeezing import Squeezing
from capacity.packing.ledger import Ledger
from capacity.packing.progress import Progress

MOST_ATTEMPTS = 3
WORTH_SAVING = 0.02  # of the moves


@dataclass(frozen=True)
class Consolidation:
    ledger: Ledger  # with the drained hosts closed
    drained: list[int]
    moves: list[Step]
    lower_bound: int
    kept_as_spares: int


def consolidate(start: Ledger, spares: Spares, seed: int, progress: Progress, with_moves: bool = True) -> Consolidation:
    protected, excused = np.zeros(len(start.hosts), bool), set[int]()
    for _ in range(MOST_ATTEMPTS):
        found = _search(Board(start, protected, spares.count), spares, seed, progress, with_moves)
        if found is None:
            break
        # Moves may have filled the only hosts that some group could fall back on. Those are then left alone.
        exposed = spares.exposed(found.ledger) if found.drained else Counter()
        harmed = set(exposed - spares.exposed(start, set(exposed))) - excused
        if not harmed:
            return found
        excused |= harmed
        protected = protected | np.logical_or.reduce([start.feasible(g) for g in harmed])
    return unchanged(start)


def unchanged(start: Ledger) -> Consolidation:
    board = Board(start, np.zeros(len(start.hosts), bool), 0)
    return Consolidation(start, [], [], fewest_nodes(board.size, board.room), 0)


def _search(board: Board, spares: Spares, seed: int, progress: Progress, with_moves: bool) -> Consolidation | None:
    order, fewest = packing.drain_order(board), fewest_nodes(board.size, board.room)
    for packed in sorted(_packings(board, order, fewest, seed, progress), key=packing.bill):
        packing.send_home(packed)
        needed = packed.is_kept.sum()
        ledger = spares.keep(packed, order, progress.part(0.65, 0.9))
        drained = [h for h in order if not packed.is_kept[h]]
        kept_as_spares = int(packed.is_kept.sum() - needed)
        if not drained:
            return Consolidation(board.start, [], [], fewest, kept_as_spares)
        if with_moves and kept_as_spares:
            packed, ledger = _with_spares_in_use(packed, ledger, spares)
        moves = ordered_moves(packed, drained) if with_moves else []
        if moves is not None:
            return Consolidation(ledger, drained, moves, fewest, kept_as_spares)
    return None


def _packings(board: Board, order: list[int], fewest: int, seed: int, progress: Progress) -> Iterator[Board]:
    """From the one with the fewest moves to the one with the most."""
    direct = board.copy()
    tried = packing.drain_directly(direct, order, progress.part(0, 0.3))
    yield direct
    squeezed = direct.copy()
    Squeezing(squeezed, fewest, seed, progress.part(0.3, 0.55)).run(order, tried)
    yield squeezed
    if squeezed.is_kept.sum() <= fewest:
        return
    if afresh := packing.first_fit_decreasing(board, order, progress.part(0.55, 0.65)):
        if packing.bill(afresh) < packing.bill(squeezed):  # it moves nearly everything, so try harder to match it
            matched = squeezed.copy()
            Squeezing(matched, int(afresh.is_kept.sum()), seed, Progress(), is_thrifty=False).run(order, order)
            yield matched
        yield afresh


def _with_spares_in_use(board: Board, ledger: Ledger, spares: Spares) -> tuple[Board, Ledger]:
    """A spare need not be emptied, if the room that it would have had is as good spread over the others."""
    relaxed = board.copy()
    packing.send_home(relaxed)
    is_worth_trying = len(relaxed.moved()) < (1 - WORTH_SAVING) * len(board.moved())
    if is_worth_trying and spares.are_enough(outcome := relaxed.outcome(), spares.exposed(ledger)):
        return relaxed, outcome
    return board, ledger
