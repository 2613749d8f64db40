"""What to put off a host so that an allocation fits there, worked out for many hosts at once."""

import numpy as np
from numpy.typing import NDArray

from capacity.packing.draining.board import Amounts, Board
from capacity.packing.scheduler.attributes import Mask

EXTRA_MOVE_COST = 1.05  # of putting out an allocation that would otherwise stay at home
MOST_OFFERED = 3
MOST_RESIDENTS = 40  # the latest to arrive, which have mostly moved already


def cheapest_ejections(
    board: Board, a: int, hosts: NDArray[np.intp], weights: Amounts, costs: Amounts
) -> list[tuple[int, list[int]]]:
    """A few hosts, each with its victims. It also costs to leave a host's free room more lopsided than it was."""
    latest = [board.residents[h][-MOST_RESIDENTS:] for h in hosts.tolist()]
    residents = np.full((len(hosts), max(1, *map(len, latest))), -1)
    for row, each in enumerate(latest):
        residents[row, : len(each)] = each
    sizes, ask = board.size.take(residents, axis=0) * weights, board.size[a] * weights
    cost = costs[residents] * np.where(board.homes[residents] == hosts[:, None], EXTRA_MOVE_COST, 1)
    free = board.free()[hosts] * weights
    spent, is_out = _covers(sizes, cost, (residents >= 0) & ~board.is_pinned[residents], np.maximum(ask - free, 0))
    left = free + (is_out[:, None, :] @ sizes)[:, 0] - ask
    spent += np.abs(left[:, 0] - left[:, 1]) - np.abs(free[:, 0] - free[:, 1])
    rows = [row for row in spent.argsort()[:MOST_OFFERED] if spent[row] < np.inf]
    return [(int(hosts[row]), residents[row, is_out[row]].tolist()) for row in rows]


def _covers(sizes: Amounts, cost: Amounts, is_left: Mask, lacking: Amounts) -> tuple[Amounts, Mask]:
    """For each row, the cost and the members of a cheap set that makes up for what is lacking.

    Each round tries to finish with one more, and else takes the one that frees most for its cost.
    """
    rows, cpu, memory = np.arange(len(cost)), sizes[:, :, 0], sizes[:, :, 1]
    spent, is_out = np.zeros(len(rows)), np.zeros_like(is_left)
    best, best_out = np.full(len(rows), np.inf), is_out.copy()
    while spent.min() < best.min():
        is_enough = is_left & (cpu >= lacking[:, :1] - 1e-15) & (memory >= lacking[:, 1:] - 1e-15)
        finishing = np.where(is_enough, cost, np.inf)
        last = finishing.argmin(axis=1)
        total = spent + finishing[rows, last]
        is_better = total < best
        best[is_better], best_out[is_better] = total[is_better], is_out[is_better]
        best_out[rows[is_better], last[is_better]] = True
        gain = (np.minimum(cpu, lacking[:, :1]) + np.minimum(memory, lacking[:, 1:])) * (is_left & ~is_enough) / cost
        pick = gain.argmax(axis=1)
        spent += np.where(gain[rows, pick] > 0, cost[rows, pick], np.inf)
        is_out[rows, pick], is_left[rows, pick] = True, False
        lacking = np.maximum(lacking - sizes[rows, pick], 0)
    return best, best_out
