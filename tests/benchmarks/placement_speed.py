"""How fast the simulator places: python -m tests.benchmarks.placement_speed [--nomad] [--seed N]

With --nomad, as root, it races a real Nomad. The simulator's time includes making the ledger from hosts and groups.
"""

import argparse
import time
from statistics import median

from capacity.packing.from_nomad import groups_of, host_of
from capacity.packing.ledger import Ledger
from capacity.packing.scheduler import schedule
from tests.benchmarks.placement_fleets import fleet
from tests.benchmarks.placement_oracle import finished, set_algorithm
from tests.support.nomad import NomadLab

LARGE = {
    "no rules": {"scale": 0.4, "ruled_share": 0},
    "mixed rules": {"scale": 0.4},
    "mixed rules, overfull": {"scale": 0.7},
    "mixed rules, far overfull": {"scale": 1.2},
    "mixed rules, groups of 3": {"scale": 0.4, "mean_count": 3},
    "mixed rules, groups of 300": {"scale": 0.4, "mean_count": 300},
}


def simulate(nodes, jobs, algorithm, seed):
    """Seconds by the clock and of CPU, the share of the memory that is asked for, and the allocations unplaced."""
    hosts, groups = [host_of(node) for node in nodes], [group for job in jobs for group in groups_of(job)]
    began, cpu_began = time.perf_counter(), time.process_time()
    ledger = Ledger(hosts, groups)
    unplaced = schedule(ledger, None, algorithm, seed)
    seconds = time.perf_counter() - began, time.process_time() - cpu_began
    return *seconds, 1 - ledger.free_memory_mib.sum() / ledger.memory_mib.sum(), sum(unplaced.values())


def race(seed, algorithm, name, **options):
    nodes, jobs = fleet(seed, 500, 5000, **options)
    with NomadLab(clients=0) as lab:
        set_algorithm(lab, algorithm)
        lab.add_fake_nodes(nodes)
        began = time.perf_counter()
        for evaluation in [lab.submit(job)["EvalID"] for job in jobs]:
            finished(lab, evaluation)
        theirs = time.perf_counter() - began
    ours = median(simulate(nodes, jobs, algorithm, run)[0] for run in range(5))
    print(
        f"5,000 on 500 nodes, {name}, {algorithm}: Nomad {theirs:.1f} s, simulator {ours:.3f} s, {theirs / ours:.0f}x"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nomad", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for name in ("no rules", "mixed rules") if arguments.nomad else ():
        for algorithm in ("binpack", "spread"):
            race(arguments.seed, algorithm, name, **LARGE[name] | {"scale": 1})
    for name, options in () if arguments.nomad else LARGE.items():
        nodes, jobs = fleet(arguments.seed, 2000, 100_000, **options)
        for algorithm in ("binpack", "spread"):
            seconds, cpu_seconds, full, unplaced = simulate(nodes, jobs, algorithm, arguments.seed)
            print(
                f"100,000 on 2,000 nodes, {name}, {algorithm}: {seconds:.1f} s ({cpu_seconds:.1f} s of CPU)", end=", "
            )
            print(f"{full:.0%} of the memory asked, {unplaced:,} unplaced")


if __name__ == "__main__":
    main()
