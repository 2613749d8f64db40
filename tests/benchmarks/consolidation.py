"""Nodes after draining, against a lower bound and first-fit decreasing: python -m tests.benchmarks.consolidation"""

import argparse
import math
import sys
import time

import numpy as np

from capacity.packing.draining.consolidation import consolidate
from capacity.packing.draining.spares import Spares
from capacity.packing.ledger import Ledger
from capacity.packing.progress import Progress
from tests.capacity.packing.plans import group, host, scheduled

NODE = np.array([16_000, 32_768])


def _opposed(chance, count):
    lean = chance.uniform(0.1, 0.9, count)
    return np.column_stack([lean, 1 - lean]) * chance.uniform(0.05, 0.3, (count, 1))


def _cut_from_full_nodes(chance, count):
    """The bound can be reached, but only by leaving nothing free."""
    return chance.dirichlet([3] * 8, (count // 8, 2)).transpose(0, 2, 1).reshape(-1, 2)


# Each gives asks as shares of a node.
ASKS = {
    "round numbers": lambda chance, count: np.column_stack(
        [chance.choice([100, 250, 500, 1000, 2000, 4000], count), chance.choice(2 ** np.arange(7, 14), count)]
        / NODE[:, None]
    ).reshape(-1, 2),
    "small": lambda chance, count: chance.uniform(0.01, 0.1, (count, 2)),
    "heavy tail": lambda chance, count: np.minimum(chance.lognormal(-3.2, 1, (count, 2)), 0.9),
    "memory-bound": lambda chance, count: np.minimum(chance.lognormal((-4, -2.7), 0.7, (count, 2)), 0.9),
    "correlated": lambda chance, count: chance.uniform(0.02, 0.25, (count, 1)) * chance.uniform(0.8, 1.2, (count, 2)),
    "opposed": _opposed,
    "perfect fit": _cut_from_full_nodes,
    "large": lambda chance, count: chance.uniform(0.1, 0.4, (count, 2)),
}


def first_fit_decreasing(asks):
    """The best of four orders: by sum, by the larger share, by CPU and by memory."""
    shares, counts = asks / NODE, []
    for key in (shares.sum(axis=1), shares.max(axis=1), *shares.T):
        free = np.tile(NODE, (len(asks), 1))
        for ask in asks[np.argsort(-key)]:
            free[((free[:, 0] >= ask[0]) & (free[:, 1] >= ask[1])).argmax()] -= ask
        counts.append(int((free != NODE).any(axis=1).sum()))
    return min(counts)


def run(name, count, seed):
    """The bound is the plain one, of the totals: it owes nothing to the planner, and may be out of anyone's reach."""
    asks = np.maximum(ASKS[name](np.random.default_rng(seed), count) * NODE, 1).astype(int)
    bound = math.ceil((asks.sum(axis=0) / NODE).max())
    hosts = [host(f"n{number}", *NODE.tolist()) for number in range(2 * bound)]
    groups = [group(f"job{number}", 1, *ask) for number, ask in enumerate(asks.tolist())]
    fleet = scheduled(hosts, groups, ("spread", "binpack")[seed % 2], seed)
    while not all(fleet.placement):  # spreading left no room for a large one
        hosts += [host(f"n{len(hosts) + number}", *NODE.tolist()) for number in range(bound)]
        fleet = scheduled(hosts, groups, ("spread", "binpack")[seed % 2], seed)
    began = time.process_time()
    found = consolidate(Ledger(hosts, groups, fleet.placement), Spares(0, "binpack", seed), seed, Progress())
    seconds, drained = time.process_time() - began, set(found.drained)
    must_move = sum(places[0] in drained for places in fleet.placement)
    return bound, len(hosts) - len(drained), first_fit_decreasing(asks), len(found.moves), must_move, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4])
    parser.add_argument("--allocations", type=int, nargs="+", default=[200, 2000])
    options, misses = parser.parse_args(), 0
    print("asks          allocations   bound   nodes     FFD  on target  <= FFD   moves  off drained  CPU-s   (means)")
    for name in ASKS:
        for count in options.allocations:
            bound, nodes, ffd, moves, must, seconds = np.array([run(name, count, seed) for seed in options.seeds]).T
            near, no_worse, runs = nodes <= np.maximum(bound + 1, 1.02 * bound), nodes <= ffd, len(nodes)
            misses += np.count_nonzero(~(near & no_worse))
            print(
                f"{name:14}{count:11,}{bound.mean():8.1f}{nodes.mean():8.1f}{ffd.mean():8.1f}{near.sum():9}/{runs}"
                f"{no_worse.sum():6}/{runs}{moves.mean():8.0f}{must.mean():13.0f}{seconds.mean():7.2f}"
            )
    sys.exit(f"{misses} runs missed the target" if misses else 0)


if __name__ == "__main__":
    main()
