"""The real agent on real cgroups. test_agent.py runs this file inside each lab."""

import json
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from capacity.units import MIB
from enforcement.agent.clock import boot_id
from tests.enforcement.agent.receiver import Receiver, eventually, start_agent
from tests.kernel.groups import HOG, IS_V2, LIMIT, Group


class Node:
    def __init__(self, server, state_folder, *options):
        self.server, self.state_folder, self.options = server, state_folder, options
        self.start()

    def start(self):
        self.agent = start_agent(self.server.url, self.state_folder, "--enforce", "--cgroups", "apps/*", *self.options)
        reports = len(self.server.statuses)
        eventually(lambda: len(self.server.statuses) > reports)

    @contextmanager
    def looking_away(self):
        self.agent.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.agent.send_signal(signal.SIGCONT)


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Receiver() as server:
        node = Node(server, tmp_path_factory.mktemp("agent"))
        yield node
        node.agent.terminate()
        assert node.agent.wait(30) == 0


@pytest.fixture
def server(node):
    return node.server


@pytest.fixture
def group(request):
    group = Group(f"apps/{request.node.name}")
    yield group
    group.remove()


@pytest.fixture(scope="module")
def disk():
    """A folder whose files are page cache, which those of a tmpfs are not."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        if IS_V2:
            subprocess.run(
                f"mkfs.ext4 -q -O ^has_journal /dev/vda 512M && mount /dev/vda {folder}", shell=True, check=True
            )
        yield Path(folder)
        if IS_V2:
            subprocess.run(["umount", folder], check=True)


def start_watched(server, group, mebibytes):
    group.start()
    assert group.do(f"hold {mebibytes}")
    return eventually(lambda: server.running(group.name))


def highest(server, workload, column):
    return max((getattr(sample, column) or 0 for sample in server.samples(workload)), default=0)


def lifetime_peak(server, workload):
    return max((track["lifetime_peak_bytes"] or 0 for track in server.tracks(workload)), default=0)


def kills(server, workload):
    return sum(sample.oom_kills or 0 for sample in server.samples(workload))


def test_use_throttling_and_limits_match_the_kernel(server, group):
    group.write(LIMIT, 200 * MIB)
    group.write(*(("cpu.max", "5000 100000") if IS_V2 else ("cpu.cfs_quota_us", 5000)))
    process = group.start(["sleep", "600"])
    group.start(["sh", "-c", "while :; do :; done"])
    task = eventually(lambda: server.running(group.name))
    sample = eventually(lambda: [each for each in server.samples(group.name) if each.seconds == 5 and each.cpu_cores])
    assert sample[-1].cpu_cores == pytest.approx(0.05, abs=0.02)
    assert sample[-1].cpu_throttled_ratio > 0.3
    assert (sample[-1].cpu_pressure_ratio or 0) > 0.3 if IS_V2 else sample[-1].cpu_pressure_ratio is None
    assert (task["limits"]["cpu_limit_cores"], task["limits"]["memory_limit_bytes"]) == (0.05, 200 * MIB)
    assert task["limits"]["cpu_weight"] == 100
    assert 0 < time.time() - task["started_at"] < 120
    assert process.poll() is None


def test_spikes_before_and_between_readings_are_caught(node, server, group):
    with node.looking_away():
        group.start()
        assert group.do("spike 60")
    eventually(lambda: highest(server, group.name, "memory_peak_bytes") >= 60 * MIB)
    with node.looking_away():
        assert group.do("spike 120")
    eventually(lambda: highest(server, group.name, "memory_peak_bytes") >= 120 * MIB)
    assert highest(server, group.name, "memory_peak_bytes") < 140 * MIB
    assert highest(server, group.name, "memory_mean_bytes") < 20 * MIB
    assert int(group.read("memory.peak" if IS_V2 else "memory.max_usage_in_bytes")) >= 120 * MIB


def test_a_spike_in_huge_pages_is_caught(node, server, group):
    start_watched(server, group, 1)
    with node.looking_away():
        assert group.do("huge_spike 120")
    eventually(lambda: highest(server, group.name, "memory_peak_bytes") >= 120 * MIB)


def test_a_file_that_came_and_went_is_no_spike(node, server, group, disk):
    for mebibytes in (80, 160):  # before the first look, and between two readings
        with node.looking_away():
            if not group.processes:
                group.start()
            assert group.do(f"write {mebibytes} {disk}/temporary")
            assert group.do(f"unlink {disk}/temporary")
        assert eventually(lambda peak=mebibytes * MIB: lifetime_peak(server, group.name) >= peak)
    assert highest(server, group.name, "memory_peak_bytes") < 40 * MIB


def test_a_mapped_file_is_working_set_and_is_not_shrunk_away(server, group, disk):
    start_watched(server, group, 1)
    assert group.do(f"write 60 {disk}/mapped")
    assert group.do(f"map_file {disk}/mapped")
    outcome, _ = server.order(group.name, 32 * MIB)
    assert (outcome["result"], "holds" in outcome["reason"]) == ("refused", True)
    eventually(lambda: highest(server, group.name, "memory_mean_bytes") >= 60 * MIB)


def test_a_process_that_was_moved_in_counts_with_what_it_left_behind(server, group):
    process = group.start(is_outside=True)
    assert group.do("hold 100")
    group.join(process)
    outcome, _ = server.order(group.name, 64 * MIB)
    assert (outcome["result"], "holds" in outcome["reason"]) == ("refused", True)
    assert eventually(lambda: server.samples(group.name))[0].memory_mean_bytes >= 100 * MIB
    assert group.do("release")
    assert group.do("hold 100")
    eventually(lambda: lifetime_peak(server, group.name) >= 100 * MIB)
    assert highest(server, group.name, "memory_peak_bytes") < 120 * MIB


def test_cpu_from_before_the_first_look_counts_in_a_fresh_and_in_a_reused_cgroup(node, server, group):
    def cpu_seconds():
        return sum((sample.cpu_cores or 0) * sample.seconds for sample in server.samples(group.name))

    for run in (1, 2):
        with node.looking_away():
            group.start()
            assert group.do("burn 2")
        eventually(lambda: server.running(group.name))
        group.stop()
        eventually(lambda: not server.running(group.name))
        # Samples begin and end on whole seconds.
        expected = pytest.approx(group.cpu_seconds(), abs=1.5 * run)
        eventually(lambda expected=expected: cpu_seconds() == expected)
    assert len({track["task"]["key"] for track in server.tracks(group.name)}) == 2


def test_v1_a_cpu_limit_counts_once_the_task_has_joined_its_group(server, group):
    group.write("cpu.cfs_quota_us", 50000)
    folders, group.folders = group.folders, [group.file(LIMIT).parent]
    task = start_watched(server, group, 1)
    group.folders = folders
    assert task["limits"]["cpu_limit_cores"] is None
    group.join(group.processes[0])
    eventually(lambda: server.running(group.name)["limits"]["cpu_limit_cores"] == 0.5, 20)


def test_page_cache_is_no_demand_and_a_shrink_reclaims_it(server, group, disk):
    start_watched(server, group, 16)
    assert group.do(f"write 80 {disk}/file")
    eventually(lambda: highest(server, group.name, "memory_cache_bytes") >= 75 * MIB)
    assert 16 * MIB < highest(server, group.name, "memory_anon_bytes") < 30 * MIB
    assert highest(server, group.name, "memory_peak_bytes") < 50 * MIB
    if IS_V2:
        group.write("memory.min", 60 * MIB)
        group.write("memory.high", 500 * MIB)

    outcome, status = server.order(group.name, 48 * MIB + 1)

    assert (outcome["result"], outcome["after"]["memory_limit_bytes"]) == ("applied", 48 * MIB), outcome
    assert group.read(LIMIT) == str(48 * MIB)
    limits = {each["task"]["workload"]: each["task"]["limits"] for each in status["running"]}
    assert limits[group.name]["memory_limit_bytes"] == 48 * MIB
    assert group.do("hold 1")
    if IS_V2:
        assert (group.read("memory.high"), group.read("memory.min")) == (str(500 * MIB), str(44 * MIB))


def test_a_shrink_below_what_is_held_is_refused(server, group):
    group.write(LIMIT, 400 * MIB)
    start_watched(server, group, 40)
    shared = Path("/dev/shm", f"trimtab-{time.time_ns()}")
    try:
        assert group.do(f"write 40 {shared}")
        outcome, _ = server.order(group.name, 70 * MIB)
    finally:
        shared.unlink()
    assert outcome["result"] == "refused"
    assert "holds" in outcome["reason"]
    assert outcome["after"]["memory_limit_bytes"] == int(group.read(LIMIT)) == 400 * MIB
    assert group.do("hold 1")


def test_a_shrink_of_a_growing_task_is_refused(server, group):
    start_watched(server, group, 1)
    group.tell("grow 600")
    outcome, _ = server.order(group.name, 70 * MIB)
    assert outcome["result"] == "refused"
    assert group.processes[0].poll() is None


def test_a_kill_is_reported_though_the_cgroup_is_removed_at_once(node, server, group):
    group.write(LIMIT, 40 * MIB)
    start_watched(server, group, 8)
    with node.looking_away():
        assert not group.do("hold 100")
        group.remove()
    assert eventually(lambda: kills(server, group.name)) == 1


def test_a_task_that_is_killed_before_it_is_seen_is_reported(node, server, group):
    group.write(LIMIT, 40 * MIB)
    with node.looking_away():
        group.start()
        assert not group.do("hold 100")
        group.stop()
    assert eventually(lambda: kills(server, group.name)) == 1
    assert highest(server, group.name, "memory_peak_bytes") > 30 * MIB


def test_a_new_process_is_a_new_instance_and_a_new_agent_is_not(node, server, group):
    first = start_watched(server, group, 1)
    group.stop()
    group.start()
    second = eventually(lambda: (task := server.running(group.name)) and task["key"] != first["key"] and task)
    node.agent.kill()
    node.agent.wait()
    node.start()
    assert server.running(group.name)["key"] == second["key"]
    assert server.enrolled == server.enrolled[:1]


def test_v1_swap_limit_moves_with_the_limit(server, group):
    group.write(LIMIT, 100 * MIB)
    group.write("memory.memsw.limit_in_bytes", 110 * MIB)
    start_watched(server, group, 8)
    for mebibytes in (300, 50):
        assert server.order(group.name, mebibytes * MIB)[0]["result"] == "applied"
        assert int(group.read(LIMIT)) == mebibytes * MIB
        assert int(group.read("memory.memsw.limit_in_bytes")) == (mebibytes + 10) * MIB


def test_v2_since_6_12_a_spike_below_an_earlier_peak_is_caught(node, server, group):
    start_watched(server, group, 1)
    assert group.do("spike 120")
    eventually(lambda: highest(server, group.name, "memory_peak_bytes") >= 120 * MIB)
    eventually(lambda: server.samples(group.name)[-1].memory_peak_bytes < 20 * MIB)
    with node.looking_away():
        assert group.do("spike 50")
    eventually(lambda: 50 * MIB <= server.samples(group.name)[-1].memory_peak_bytes < 70 * MIB)


def test_v2_task_left_throttled_by_a_crash_is_released(node, group):
    group.start()
    assert group.do("hold 20")
    node.agent.kill()
    node.agent.wait()
    folder = group.folders[0]
    entry = {
        "order": {"id": 999, "task_key": "any", "memory_max_bytes": 16 * MIB},
        "outcome": None,
        "boot": boot_id(),
        "folder": str(folder),
        "inode": folder.stat().st_ino,
        "old_values": {"memory.max": "max", "memory.high": "max", "memory.min": "0"},
    }
    (node.state_folder / "journal.json").write_text(json.dumps([entry]))
    group.write("memory.high", 12 * MIB)
    node.start()
    assert (group.read("memory.high"), group.read("memory.max")) == ("max", "max")
    assert group.do("hold 20")


def test_v2_systemd_service_is_measured(server):
    unit = ["systemd-run", "--quiet", "--pipe", "--unit=hog", "-pMemoryMax=60M", "-pDefaultDependencies=no"]
    with subprocess.Popen([*unit, *HOG], stdin=subprocess.PIPE, text=True, bufsize=1) as service:
        service.stdin.write("hold 20\n")
        eventually(lambda: highest(server, "hog.service", "memory_anon_bytes") >= 20 * MIB)
        task = server.running("hog.service")
        assert (task["kind"], task["limits"]["memory_limit_bytes"]) == ("systemd", 60 * MIB)
        service.stdin.write("hold 100\n")
    assert eventually(lambda: kills(server, "hog.service")) == 1
