"""How Nomad 1.11 starts an exec task: `nomad init` joins the cgroup, forks twice, gets its limits and runs the task."""

import subprocess
from pathlib import Path

import pytest

from capacity.protocol import Hold, Values, Watch
from capacity.units import MIB
from tests.enforcement.agent.machine import FakeCgroup, Machine
from tests.enforcement.agent.test_holds import holding, run
from tests.enforcement.agent.test_nomad_discovery import WEB, kills, log_kill, path_of
from tests.enforcement.agent.test_orders import no_waiting, value  # noqa: F401
from tests.support.site import wait_for


def launcher(machine, state="running"):
    script = "read line" if state == "running" else "printf 'runc:[0:PARENT]' >/proc/$$/comm"
    (machine.folder / "init").write_text(script)
    process = subprocess.Popen(
        ["/usr/bin/nomad", "init"], executable="/bin/sh", cwd=machine.folder, stdin=subprocess.PIPE
    )
    machine.processes.append(process)
    stat = Path(f"/proc/{process.pid}/stat")
    wait_for(lambda: (") S " if state == "running" else ") Z ") in stat.read_text())
    if state == "reaped":
        machine.end(process.pid)
    return process.pid


def launching(machine, state="running"):
    machine.start_agent("apps/*")
    cgroup = FakeCgroup(machine, path_of(machine))
    cgroup.set(pids=[launcher(machine, state)], anon=12)
    return cgroup


def hand_over(machine, cgroup, **values):
    cgroup.set_limit(512)
    cgroup.set(pids=[machine.spawn()], **values)


@pytest.mark.parametrize("state", ["running", "exiting", "reaped"])
def test_a_task_is_one_instance_that_has_its_limit_and_its_first_spike(machine, state):
    cgroup = launching(machine, state)
    machine.run(4)
    assert machine.running() == {}
    hand_over(machine, cgroup, anon=100, peak=300)
    machine.run(8)
    tasks = [track["task"] for track in machine.tracks()]
    assert len({task["key"] for task in tasks}) == 1
    assert {task["limits"]["memory_limit_bytes"] for task in tasks} == {512 * MIB}
    assert max(sample.memory_peak_bytes for sample in machine.samples(WEB)) == 300 * MIB


def test_a_slow_launch_neither_ends_a_hold_nor_counts_as_a_restart(machine):
    cgroup = launching(machine)
    agent = holding(machine, Hold(1, WEB, Values(256 * MIB), (Values(512 * MIB),), watch=Watch(2**32)))
    assert run(machine, agent, 8) == []
    hand_over(machine, cgroup)
    assert (run(machine, agent, 8), value(cgroup)) == ([], 256)
    assert '"restarts_seen":0' in (machine.folder / "journal.json").read_text()


@pytest.mark.parametrize("is_seen_dying", [False, True])
def test_a_kill_during_the_launch_counts_once(machine, is_seen_dying):
    (machine.folder / "dev").mkdir()
    (machine.folder / "dev/kmsg").touch()
    cgroup = launching(machine)
    machine.run(4)
    cgroup.set_limit(64)
    cgroup.set(kills=1, peak=64)
    log_kill(machine, path_of(machine))
    machine.count_kills(1)
    machine.run(int(is_seen_dying))
    cgroup.remove()
    machine.run(8)
    assert kills(machine) == [("web", 64 * MIB, 1)]


def test_startup_cpu_counts_without_cpuacct_in_a_cgroup_that_was_first_seen_empty(tmp_path):
    with Machine(tmp_path, 1, ["memory"]) as machine:
        cgroup = FakeCgroup(machine, path_of(machine))
        machine.start_agent("apps/*")
        cgroup.set(pids=[machine.spawn_busy(cpu_seconds=0.3)], anon=10, peak=20)
        machine.run(4)
        assert sum((sample.cpu_cores or 0) * sample.seconds for sample in machine.samples(WEB)) > 0.2
