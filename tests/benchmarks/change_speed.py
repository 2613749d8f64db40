"""How soon a live change lands, and a harmful one is undone, with a real site and agent.

    tests/labs/cgroup-sandbox .venv/bin/python -m tests.benchmarks.change_speed

Times are by the clock, and end when the kernel's own file shows the limit.
"""

import argparse
import random
import subprocess
import sys
import time

from capacity.units import MIB
from tests.benchmarks.nomad_sync import show
from tests.kernel.groups import LIMIT, Group
from tests.support.operator import Operator
from tests.support.site import TRIMTAB, Site

OLD_MIB, NEW_MIB = 512, 128
OPEN_SECONDS = 60
# Spreads the rounds over the agent's and the scheduler's cycles.
PAUSES = random.Random(0)


def seconds_until(group, mebibytes, began):
    while int(group.read(LIMIT)) != mebibytes * MIB:
        assert time.monotonic() < began + 120, f"{group.name} never got {mebibytes} MiB"
        time.sleep(0.005)
    return time.monotonic() - began


def start(name):
    group = Group(name)
    group.write(LIMIT, OLD_MIB * MIB)
    group.start()
    return group


def time_approval(people, group, change):
    time.sleep(PAUSES.uniform(1, 4))
    began = time.monotonic()
    people.approve(change)
    return seconds_until(group, NEW_MIB, began)


def time_undo(people, group, change):
    """A child of the task is killed, so the cgroup stays. The clock starts before the child does."""
    people.reaches(change, "watching")
    time.sleep(PAUSES.uniform(1, 4))
    began = time.monotonic()
    assert group.start([sys.executable, "-ISc", f"b'x' * {2 * NEW_MIB * MIB}"]).wait() == -9
    return seconds_until(group, OLD_MIB, began)


def measure(people, rounds):
    people.wait_for(lambda: people.get("nodes/"))
    groups = [start(f"apps/task-{number}") for number in range(rounds)]
    people.measured(groups[-1].name)
    time.sleep(15)  # past the reports that a start sets off
    changes = {group: people.request_shrink(group.name, "live", NEW_MIB) for group in groups}
    time.sleep(OPEN_SECONDS)
    show("From approval to kernel", [time_approval(people, *each) for each in changes.items()])
    show("From the kill until it is undone", [time_undo(people, *each) for each in changes.items()])
    for group in groups:
        group.remove()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    rounds = parser.parse_args().rounds
    with Site("--no-agent") as site:
        command = [TRIMTAB, "agent", "--server", site.url, "--enforce", "--cgroups", "apps/*"]
        with subprocess.Popen(command, env=site.env | {"TRIMTAB_TOKEN": site.token("agent")}) as agent:
            try:
                measure(Operator(site), rounds)
            finally:
                agent.terminate()


if __name__ == "__main__":
    main()
