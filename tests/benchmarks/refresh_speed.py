"""CPU time of one pass over stored workloads: python -m tests.benchmarks.refresh_speed [TRACE.parquet]

The workloads take turns among the trace's, or without a trace among the demo's, which are as agents report them.
It works in a data folder of its own, or in the empty database TEST_DATABASE_URL, whose own CPU time it cannot count.
"""

import argparse
import os
import time
from itertools import cycle
from pathlib import Path

import numpy as np

from capacity.project.bootstrap import start_django
from capacity.sizing.digest import digest_days
from capacity.sizing.samples import merge
from capacity.usage.read import read_usage

DAYS = 14


def histories(trace):
    now = int(time.time())
    if trace:
        usage = read_usage(trace)
        return [workload.samples for workload in usage.shifted(now - usage.end_time)]
    from enforcement.demo.fleet import build_fleet
    from enforcement.demo.past import replica_history

    random = np.random.default_rng()
    return [
        merge([replica_history(service, replica, now, random) for replica in range(len(service.nodes))]).rounded()
        for service in build_fleet(now).services
    ]


def store(count, trace):
    from django.db import transaction

    from capacity.fleet.models import Environment, Workload
    from capacity.history.models import Series, Summary

    digests = (sorted(digest_days(samples).items())[-DAYS:] for samples in histories(trace))
    fortnights = [[(day, digest.to_bytes()) for day, digest in days] for days in digests if len(days) == DAYS]
    environment = Environment.objects.create(name="benchmark")
    chart = bytes(1500)  # never read, but it spreads the rows over pages as a real one does
    with transaction.atomic():
        for number, days in zip(range(count), cycle(fortnights)):
            workload = Workload.objects.create(
                environment=environment, name=number, instance_count=1, memory_limit_bytes=2**32
            )
            series = Series.objects.create(workload=workload)
            Summary.objects.bulk_create(
                Summary(series=series, day=day, sealed=False, digest=digest, chart=chart) for day, digest in days
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path, nargs="?")
    parser.add_argument("--workloads", type=int, default=10_000)
    arguments = parser.parse_args()
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    start_django()
    from capacity.recommendations.models import Recommendation
    from capacity.recommendations.refreshing import outdated_workloads
    from capacity.recommendations.tasks import refresh

    store(arguments.workloads, arguments.trace)
    began = time.process_time()
    while outdated_workloads().exists():
        refresh()
    seconds = time.process_time() - began
    advised = Recommendation.objects.filter(memory_bytes__isnull=False).count()
    print(f"{advised:,} of {arguments.workloads:,} workloads of {DAYS} days advised in {seconds:.1f} CPU-seconds")


if __name__ == "__main__":
    main()
