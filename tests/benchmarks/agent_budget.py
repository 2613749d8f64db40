"""What the real agent costs with 200 tasks: at most 0.7% of a core and 30 MiB.

    tests/labs/cgroup-sandbox .venv/bin/python -m tests.benchmarks.agent_budget

It measures the first minutes, in which every task ships 5 s samples, and then the steady state, for which the budget
holds. That takes 15 minutes. The figures are CPU time, so other work on the machine changes them little.
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import psutil

from capacity.units import KIB, MIB, MINUTE
from enforcement.agent.series import YOUNG_SECONDS
from tests.enforcement.agent.receiver import Receiver, eventually, start_agent
from tests.kernel.groups import Group

MAX_CORE_PERCENT = 0.7
MAX_RSS_BYTES = 30 * MIB

# Every task wakes each second. A churning one also takes or frees 2 MiB, which makes the agent read memory.stat.
TASK = """
import mmap, sys, time
held = []
while True:
    time.sleep(1)
    if sys.argv[1] == "True":
        held = [] if held else [mmap.mmap(-1, 2 << 20, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | mmap.MAP_POPULATE)]
"""


def core_percent(agent, seconds):
    def cpu_seconds():
        times = agent.cpu_times()
        return times.user + times.system

    before = cpu_seconds()
    time.sleep(seconds)
    return 100 * (cpu_seconds() - before) / seconds


def peak_rss_bytes(agent):
    status = Path(f"/proc/{agent.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * KIB


def measure(agent, server, groups, seconds):
    steady_from = time.monotonic() + YOUNG_SECONDS + MINUTE
    eventually(lambda: all(server.running(group.name) for group in groups))
    time.sleep(15)
    print(f"first ten minutes: {core_percent(agent, seconds):.2f}% of a core", flush=True)
    time.sleep(max(steady_from - time.monotonic(), 0))
    steady, rss = core_percent(agent, seconds), peak_rss_bytes(agent)
    print(f"steady state: {steady:.2f}% of a core\npeak RSS: {rss / MIB:.1f} MiB\ndescriptors: {agent.num_fds()}")
    assert all(server.samples(group.name)[-1].seconds == MINUTE for group in groups), "Some tasks went unmeasured."
    return steady <= MAX_CORE_PERCENT and rss <= MAX_RSS_BYTES


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", type=int, default=200)
    parser.add_argument("--churning", type=int, default=40, help="how many of them change their memory every second")
    parser.add_argument("--minutes", type=int, default=3, help="the length of each measurement")
    arguments = parser.parse_args()
    groups = [Group(f"apps/task-{number}") for number in range(arguments.tasks)]
    for number, group in enumerate(groups):
        group.start([sys.executable, "-ISc", TASK, str(number < arguments.churning)])
    # The agent starts with the soft limit that systemd gives a service.
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with (
        Receiver(report_seconds=MINUTE) as server,
        tempfile.TemporaryDirectory() as folder,
        start_agent(server.url, folder, "--cgroups", "apps/*") as agent,
    ):
        try:
            is_within_budget = measure(psutil.Process(agent.pid), server, groups, arguments.minutes * MINUTE)
        finally:
            agent.terminate()
    sys.exit(0 if is_within_budget else "Over budget.")


if __name__ == "__main__":
    main()
