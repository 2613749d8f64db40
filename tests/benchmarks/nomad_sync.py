"""Syncing a real Nomad with fake nodes, as root: python -m tests.benchmarks.nomad_sync

It works in a data folder of its own, or in the empty database TEST_DATABASE_URL. Times are by the clock.
"""

import argparse
import os
import time
from statistics import median

from capacity.project.bootstrap import start_django
from tests.labs.nomad.fake_nodes import fake_node
from tests.support.nomad import NomadLab, job, task
from tests.support.site import Site, wait_for

ROUNDS = 5


def fill(lab, nodes, jobs, count):
    lab.add_fake_nodes([fake_node(f"node-{number}") for number in range(nodes)])
    for number in range(jobs):
        lab.submit(job(f"job-{number}", task(), task("sidecar"), count=count))
    wait_for(lambda: time.sleep(1) or len(lab.admin.get_all("/v1/allocations")) == jobs * count, 600)


def seconds_of(call, *arguments):
    began = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - began


def show(what, seconds):
    print(f"{what}: median {median(seconds):.2f} s, slowest of {len(seconds)} {max(seconds):.2f} s")


def time_passes(lab, allocations):
    from django.conf import settings

    from capacity.cluster.models import Allocation, Client, Cluster, Job
    from capacity.cluster.sync import sync
    from capacity.fleet.models import Workload

    settings.NOMAD, first, unchanged = lab.variables(), [], []
    for _ in range(ROUNDS):
        for model in (Workload, Job, Client):
            model.objects.all().delete()
        first.append(seconds_of(sync))
        assert (Allocation.objects.count(), Cluster.objects.get().error) == (allocations, "")
        unchanged.append(seconds_of(sync))
    show("First sync", first)
    show("Sync with no changes", unchanged)


def time_news(lab):
    """From submitting a job until a running site counts its allocation."""
    with Site("--no-agent", env=lab.variables()) as site:
        api = site.api(site.token("viewer"))

        def is_counted(name):
            found = api.get("workloads/", params={"name": f"default/{name}/main/app"}).json()["results"]
            return found and found[0]["instance_count"]

        def submit(name):
            lab.submit(job(name))
            wait_for(lambda: is_counted(name))

        wait_for(lambda: is_counted("job-0"))
        show("A new allocation is known", [time.sleep(2) or seconds_of(submit, f"new-{n}") for n in range(ROUNDS)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=500)
    parser.add_argument("--jobs", type=int, default=250)
    parser.add_argument("--count", type=int, default=20, help="allocations of each job")
    arguments = parser.parse_args()
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    start_django()
    with NomadLab(clients=0) as lab:
        fill(lab, arguments.nodes, arguments.jobs, arguments.count)
        allocations = arguments.jobs * arguments.count
        print(f"{allocations:,} allocations of two tasks, {arguments.jobs:,} jobs and {arguments.nodes:,} nodes")
        time_passes(lab, allocations)
        time_news(lab)


if __name__ == "__main__":
    main()
