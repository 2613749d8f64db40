"""CPU time of whole plans on mixed fleets with a week of use: python -m tests.benchmarks.plan_speed [60x700 ...]"""

import argparse
import time
from collections import Counter

import msgspec
import numpy as np

from capacity.packing.scenario import Shape
from capacity.packing.usage import Usage
from capacity.units import DAY, GIB, MIB
from tests.capacity.packing.plans import mixed_fleet, plan

STEP_SECONDS, DAYS = 900, 7


def usage_of(fleet):
    chance, tasks = np.random.default_rng(0), [group.tasks[0] for group in fleet.groups]

    def of(asks):
        return chance.random((len(tasks), DAYS * DAY // STEP_SECONDS), np.float32) * np.float32(asks)[:, None]

    rows = {task.workload: row for row, task in enumerate(tasks)}
    return Usage(rows, 0, STEP_SECONDS, of([t.cpu_mhz / 1000 for t in tasks]), of([t.memory_mib * MIB for t in tasks]))


def measure(fleet, usage, **scenario):
    reports = [(time.process_time(), "Checking")]
    result = plan(fleet, usage, progress=lambda _, doing: reports.append((time.process_time(), doing)), **scenario)
    gaps, parts = np.diff([at for at, _ in reports]), Counter()
    for (_, doing), gap in zip(reports, gaps, strict=False):
        parts[doing] += gap
    stored = len(msgspec.json.encode(result)) / MIB
    print(f"  {gaps.sum():.2f} CPU-s, at most {gaps.max():.2f} between reports, {stored:.2f} MiB of JSON")
    print("   ", ", ".join(f"{doing.lower()} {seconds:.2f}" for doing, seconds in parts.items()))
    print("   ", result.summary)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["60x700", "500x5000", "2000x100000"])
    parser.add_argument("--growth", type=float, default=0, help="percent")
    parser.add_argument("--shape", action="store_true", help="also try one other shape")
    options = parser.parse_args()
    for size in options.sizes:
        fleet = mixed_fleet(1, *map(int, size.split("x")))
        print(f"{len(fleet.hosts):,} nodes, {sum(map(len, fleet.placement)):,} allocations")
        shapes = (Shape("large", 64, 128 * GIB, 260),) * options.shape
        measure(fleet, usage_of(fleet), growth_percent=options.growth, shapes=shapes)


if __name__ == "__main__":
    main()
