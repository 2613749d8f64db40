"""Times a replay, and with --stored the reading of history: python -m tests.benchmarks.replay_speed [--stored]

Each workload has ten allocations and 14 days with gaps, and each node 50 allocations. Stored history is the demo's,
in turns, in a data folder of its own.
"""

import argparse
import os
import resource
import time
from contextlib import contextmanager
from itertools import cycle

import numpy as np

from capacity.packing.model import Group, Host, TaskAsk
from capacity.packing.replay import replay
from capacity.packing.usage import Usage
from capacity.project.bootstrap import start_django
from capacity.units import DAY, GIB, KIB
from tests.benchmarks.refresh_speed import DAYS, histories


@contextmanager
def timed(name):
    began, began_cpu = time.perf_counter(), time.process_time()
    yield
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // KIB
    print(f"{name}: {time.perf_counter() - began:.2f} s, {time.process_time() - began_cpu:.2f} of CPU, {peak_mib} MiB")


def time_replay(count):
    random = np.random.default_rng(0)
    with timed("making up the use"):
        cpu = random.random((count, DAYS * DAY // 300), np.float32)
        for row in cpu:
            row[random.integers(0, len(row), 200)] = np.nan
        usage = Usage({str(row): row for row in range(count)}, 0, 300, cpu, cpu * GIB)
    hosts = [Host(str(number), str(number), 64_000, 65_536, 32, 32 * GIB) for number in range(count // 5)]
    groups = [Group(name, "", 10, (TaskAsk(name, 1000, 1024),)) for name in usage.rows]
    for name in ("first placement", "another placement"):
        placement = (random.permutation(10 * count) % len(hosts)).reshape(count, 10).tolist()
        with timed(name):
            replay(hosts, groups, placement, usage)


def store(count):
    from django.db import transaction

    from capacity.fleet.models import Environment, Workload
    from capacity.history.codec import encode_days
    from capacity.history.models import Series, Summary
    from capacity.history.rollup import STORED_STEP_SECONDS, roll_up

    charts = (sorted(encode_days(roll_up(each, STORED_STEP_SECONDS)).items())[-DAYS - 1 :] for each in histories(None))
    environment = Environment.objects.create(name="benchmark")
    with transaction.atomic():
        for number, days in zip(range(count), cycle([days for days in charts if len(days) > DAYS])):
            series = Series.objects.create(workload=Workload.objects.create(environment=environment, name=number))
            Summary.objects.bulk_create(
                Summary(series=series, day=day, sealed=False, digest=bytes(1000), chart=chart) for day, chart in days
            )
    return environment


def time_reading(count):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    start_django()
    from capacity.planning.recorded import usage_of
    from capacity.planning.totalling import refresh_totals
    from capacity.planning.trends import forecasts_of

    environment = store(count)
    workloads = {workload.name: workload for workload in environment.workloads.all()}
    with timed("reading the use"):
        usage_of(workloads)
    with timed("adding up the days"):
        refresh_totals([environment.pk], seconds=3600)
    with timed("forecasts"):
        forecasts_of([environment.pk], [])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", action="store_true")
    parser.add_argument("--workloads", type=int, default=10_000)
    arguments = parser.parse_args()
    (time_reading if arguments.stored else time_replay)(arguments.workloads)


if __name__ == "__main__":
    main()
