"""Bin packing against spreading: Nomad placing everything afresh, several times over."""

from collections import Counter
from statistics import median
from typing import get_args

from capacity.packing.ledger import Ledger
from capacity.packing.model import Algorithm
from capacity.packing.progress import Progress
from capacity.packing.replay import replay
from capacity.packing.results import Range, Scheduling
from capacity.packing.scheduler import schedule
from capacity.packing.usage import Usage

LEAST_RUNS, MOST_RUNS, ALLOCATIONS_IN_ALL_RUNS = 2, 5, 15_000


def compare_algorithms(
    start: Ledger, first: Algorithm, usage: Usage | None, seed: int, progress: Progress
) -> list[Scheduling]:
    empty = Ledger(start.hosts, start.groups)
    runs = min(
        max(ALLOCATIONS_IN_ALL_RUNS // max(1, sum(group.count for group in start.groups)), LEAST_RUNS), MOST_RUNS
    )
    algorithms = sorted(get_args(Algorithm), key=lambda each: each != first)
    return [
        _scheduling(empty, algorithm, usage, range(seed, seed + runs), progress.part(done / 2, (done + 1) / 2))
        for done, algorithm in enumerate(algorithms)
    ]


def _scheduling(
    empty: Ledger, algorithm: Algorithm, usage: Usage | None, seeds: range, progress: Progress
) -> Scheduling:
    """The risk is that of the last run."""
    figures = []
    for done, seed in enumerate(seeds, 1):
        ledger = empty.copy()
        unplaced = sum(schedule(ledger, None, algorithm, seed).values())
        allocations, services = _by_host(ledger)
        figures.append(
            (len(allocations), unplaced, max(allocations.values(), default=0), max(services.values(), default=0))
        )
        progress(done / (len(seeds) + 1))
    used, failed, lost, down = (Range(min(each), median(each), max(each)) for each in zip(*figures, strict=True))
    return Scheduling(
        algorithm, used, failed, lost, down, replay(ledger.hosts, ledger.groups, ledger.placement(), usage)[0]
    )


def _by_host(ledger: Ledger) -> tuple[Counter[int], Counter[int]]:
    """Allocations, system jobs aside, and the services that are there alone."""
    allocations, services = Counter[int](), Counter[int]()
    for g, group in enumerate(ledger.groups):
        if not group.is_system:
            allocations.update(held := ledger.hosts_of(g))
            if group.type == "service" and len(held) == 1:
                services.update(held.keys())
    return allocations, services
