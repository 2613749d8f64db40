"""Ways of getting a board onto fewer hosts."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from capacity.packing.draining.board import Board
from capacity.packing.draining.rehousing import best_host, largest_first, scarcity
from capacity.packing.progress import Progress

MOST_FOR_ALL_ORDERS = 20_000  # allocations


def bill(board: Board) -> tuple[float, int]:
    """Less is better. Prices count only if every host has one."""
    prices = [host.monthly_price for host in board.ledger.hosts]
    cost = 0 if None in prices else float(np.array(prices)[board.is_kept].sum())
    return round(cost, 6), int(board.is_kept.sum())


def drain_order(board: Board) -> list[int]:
    """The dearest first, outright or for what they hold, whichever would save more. Then the small and the empty."""
    total = board.room.sum(axis=0) + 1
    holding = board.room @ ((board.load + 1) / total**2) + 1e-30
    price = np.array([host.monthly_price or 0 for host in board.ledger.hosts])
    moves = np.array([len(each) for each in board.residents])
    sizes = np.round(np.log(holding) / np.log(1.05))  # a few MiB more is the same size
    orders = [
        np.lexsort((moves, sizes, -dearness, board.may_receive)).tolist() for dearness in (price / 1.05**sizes, price)
    ]

    def hoped_for(order: list[int]) -> tuple[float, int]:
        trial = board.copy()
        _release_by_totals(trial, order)
        return bill(trial)

    best: list[int] = min(orders, key=hoped_for)
    return best


def drain_directly(board: Board, hosts: list[int], tick: Callable[[float], None]) -> list[int]:
    """Moves only what is on the hosts to go. One with something that fits nowhere is kept. Gives those tried."""
    released = _release_by_totals(board, hosts)
    weights = scarcity(board)
    is_easy = cache(lambda g: 2 * np.count_nonzero(board.ledger.feasible(g)) > len(board.is_kept))
    leaving = largest_first(board, (a for h in released for a in board.residents[h]), weights)
    leaving.sort(key=lambda a: is_easy(board.group_of[a]))
    for done, a in enumerate(leaving):
        tick(done / len(leaving))
        if not board.is_kept[source := board.host[a]]:
            board.lift(a)
            if (target := best_host(board, a, weights)) is None:
                board.keep(source)
            board.put(a, source if target is None else target)
    return released


def first_fit_decreasing(board: Board, order: list[int], progress: Progress) -> Board | None:
    """The best of sorting by the sum of the shares of CPU and memory, by the larger share, and by each alone."""
    shares = board.size / (board.room.sum(axis=0) + 1)
    keys = [shares.sum(axis=1), shares.max(axis=1), *shares.T][: 1 if len(shares) > MOST_FOR_ALL_ORDERS else None]
    boards = [
        _first_fit(board.copy(), order, np.argsort(-key), progress.part(done / len(keys), (done + 1) / len(keys)))
        for done, key in enumerate(keys)
    ]
    return min(filter(None, boards), key=bill, default=None)


def _first_fit(board: Board, order: list[int], turns: NDArray[np.intp], progress: Progress) -> Board | None:
    """From scratch, filling the hosts that are best to keep first."""
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order))
    ranks[[h for h in order if not board.may_release(h)]] += len(order)
    allocations = turns[~board.is_pinned[turns]].tolist()
    for a in allocations:
        board.lift(a)
    for done, a in enumerate(allocations):
        progress(done / len(allocations))
        hosts = board.targets(a).nonzero()[0]
        if not len(hosts):
            return None
        board.put(a, int(hosts[ranks[hosts].argmax()]))
    for h in order:
        if not board.residents[h] and board.may_release(h):
            board.release(h)
    return board


def send_home(board: Board) -> None:
    """Takes back each move that turned out to be needless."""
    while True:
        away = [a for a in board.moved() if board.is_kept[board.home[a]]]
        for a in away:
            current = board.host[a]
            board.lift(a)
            board.put(a, board.home[a] if board.fits(a, board.home[a]) else current)
        if all(board.host[a] != board.home[a] for a in away):
            return


def _release_by_totals(board: Board, order: list[int]) -> list[int]:
    """As many as the room that is free on the others could make up for, if it were all in one piece."""
    free = board.free()
    slack = free[board.is_kept & board.may_receive].sum(axis=0)
    given_up = board.room - free * ~board.may_receive[:, None]
    released = []
    for h in order:
        if (given_up[h] <= slack).all() and board.may_release(h):
            board.release(h)
            released.append(h)
            slack -= given_up[h]
    return released
