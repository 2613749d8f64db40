"""Changes, undos, watches, holds and boosts on real cgroups, systemd and Docker. test_live.py runs this in each lab."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import nullcontext
from operator import itemgetter
from pathlib import Path

import pytest

from capacity.units import MIB
from tests.enforcement.agent.receiver import Receiver, eventually
from tests.kernel.agent_scenarios import Node, disk, group, server, start_watched  # noqa: F401
from tests.kernel.docker import docker_daemon
from tests.kernel.groups import HOG, IS_V2, LIMIT, ROOT

# ruff: noqa: F811
WEIGHT, DEFAULT, DOUBLE, BOOSTED = (
    ("cpu.weight", "100", "200", "800") if IS_V2 else ("cpu.shares", "1024", "2048", "8192")
)
_changes = itertools.count(1)
# What the agent does before Linux 5.19, killed at the worst moment.
SQUEEZE_AND_DIE = """
import os, sys
from enforcement.agent.orders.managers.v2 import FilesV2, CgroupFiles
from enforcement.agent.orders.managers.cgroup import Place
files = FilesV2(Place("", 0, {"primary": ""}), {"memory": os.open(sys.argv[1], os.O_RDONLY)})
files.put = lambda *arguments: (CgroupFiles.put(files, *arguments), os.kill(os.getpid(), 9))
files._squeeze(2**20)
"""


@pytest.fixture(scope="module")
def docker():
    with docker_daemon() if IS_V2 else nullcontext() as docker:
        yield docker


@pytest.fixture(scope="module")
def node(tmp_path_factory, docker):
    folder = tmp_path_factory.mktemp("agent")
    with Receiver() as server:
        options = ["--limits-dir", folder / "limits", *(["--docker-socket", docker.socket] if docker else [])]
        node = Node(server, folder, *options)
        yield node
        node.agent.terminate()
        assert node.agent.wait(30) == 0


@pytest.fixture
def change():
    return next(_changes)


def watch():
    return {"until": int(time.time()) + 600}


def kinds(server, change):
    return [event["kind"] for event in server.events(change)]


def applied(answer):
    assert answer[0]["result"] == "applied", answer[0]
    return answer[0]


def undo(server, change):
    applied([server.undo(change)])


def systemctl(*arguments):
    return subprocess.run(["systemctl", *arguments], check=True, capture_output=True, text=True).stdout.strip()


def kernel(path):
    names = ("memory.max", "memory.low", "memory.swap.max", "cpu.weight", "cpu.max")
    return [(ROOT / "system.slice" / path / name).read_text().strip() for name in names]


def boosting(server, change, workload, **hold):
    boost = {"seconds": 600, "values": {"cpu_weight": 800, "memory_protected_bytes": 32 * MIB}}
    values = {"memory_max_bytes": 100 * MIB, "cpu_weight": 200}
    server.holds = [{"change": change, "workload": workload, "values": values, "boost": boost, **hold}]


def wait_for_boost(path):
    eventually(lambda: itemgetter(0, 1, 3)(kernel(path)) == (str(100 * MIB), str(32 * MIB), "800"))


def test_changes_stack_and_an_undo_spares_what_others_have_set(server, group, change):
    group.write(LIMIT, 200 * MIB)
    start_watched(server, group, 8)
    applied(server.order(group.name, 100 * MIB, change, cpu_weight=200, cpu_limit_cores=0.5))
    applied(server.order(group.name, 80 * MIB, newer := next(_changes)))
    undo(server, newer)
    assert (int(group.read(LIMIT)), group.read(WEIGHT)) == (100 * MIB, DOUBLE)
    group.write(WEIGHT, BOOSTED)
    undo(server, change)
    assert (int(group.read(LIMIT)), group.read(WEIGHT)) == (200 * MIB, BOOSTED)
    assert server.running(group.name)["limits"]["cpu_limit_cores"] is None
    assert "undone" in server.order(group.name, 100 * MIB, change)[0]["reason"]


def test_an_order_is_all_or_nothing(server, group, change):
    group.write(LIMIT, 200 * MIB)
    group.write(*(("cpu.max", "100000 100000") if IS_V2 else ("cpu.cfs_quota_us", 100000)))
    group.write("cpu.max.burst" if IS_V2 else "cpu.cfs_burst_us", 90000)  # no quota can be lower
    start_watched(server, group, 8)
    outcome, _ = server.order(group.name, 100 * MIB, change, cpu_weight=200, cpu_limit_cores=0.5)
    assert (outcome["result"], int(group.read(LIMIT)), group.read(WEIGHT)) == ("failed", 200 * MIB, DEFAULT)


def test_a_grow_must_fit_the_node_and_the_parent(server, group, change):
    group.write(LIMIT, 16 * MIB)
    start_watched(server, group, 1)
    assert "this node has room" in server.order(group.name, server.statuses[-1]["memory_bytes"], change)[0]["reason"]
    parent = group.file(LIMIT).parent.with_name(LIMIT)
    parent.write_text(str(300 * MIB))
    try:
        assert "does not fit under" in server.order(group.name, 310 * MIB, change)[0]["reason"]
    finally:
        parent.write_text("max" if IS_V2 else "-1")
    assert int(group.read(LIMIT)) == 16 * MIB


def test_v2_an_agent_killed_in_a_shrink_leaves_no_task_stalled(node, server, group, disk, change, tmp_path):
    group.write(LIMIT, 200 * MIB)
    group.write("memory.min", 150 * MIB)
    key = start_watched(server, group, 8)["key"]
    assert group.do(f"write 40 {disk}/cache")
    os.mkfifo(tmp_path / "trap")  # opening it blocks, which holds the agent in the middle of the shrink
    subprocess.run(["mount", "--bind", tmp_path / "trap", group.file("memory.reclaim")], check=True)
    server.orders.append({"id": -1, "task_key": key, "values": {"memory_max_bytes": 40 * MIB}, "change": change})
    eventually(lambda: int(group.read("memory.min")) < 40 * MIB)
    node.agent.kill()
    node.agent.wait()
    subprocess.run(["umount", group.file("memory.reclaim")], check=True)
    assert subprocess.run([sys.executable, "-c", SQUEEZE_AND_DIE, group.folders[0]]).returncode == -signal.SIGKILL
    eventually(lambda: group.read("memory.high") == "max")
    assert group.do("spike 60")
    node.start()
    assert eventually(lambda: server.answered(-1))[0]["result"] == "failed"
    assert [int(group.read(name)) for name in (LIMIT, "memory.min")] == [200 * MIB, 150 * MIB]


def test_v1_a_kill_is_undone_with_the_server_down_and_told_after_a_restart(node, server, group, change):
    group.write(LIMIT, 200 * MIB)
    start_watched(server, group, 8)
    applied(server.order(group.name, 40 * MIB, change, watch()))
    server.intercept = lambda _: (503, {})
    assert not group.do("hold 100")
    eventually(lambda: int(group.read(LIMIT)) == 200 * MIB)
    eventually((node.state_folder / "events.json").exists)
    node.agent.kill()
    node.agent.wait()
    server.intercept = lambda _: None
    node.start()
    assert eventually(lambda: kinds(server, change)) == ["undone"]


def test_v1_a_hold_boosts_a_start_and_settles_across_a_restart(node, server, group, change):
    values, replaced = {"memory_max_bytes": 100 * MIB, "cpu_weight": 200}, {"memory_max_bytes": 0, "cpu_weight": 100}
    boost = {"seconds": 10, "values": {"cpu_weight": 800, "memory_max_bytes": 10 * MIB}}
    server.holds = [
        {"change": change, "workload": group.name, "values": values, "replaced": [replaced], "boost": boost}
    ]
    start_watched(server, group, 8)
    told = node.state_folder / "limits" / group.name.replace("/", "%2F") / "limits.json"
    eventually(lambda: (int(group.read(LIMIT)), group.read(WEIGHT)) == (100 * MIB, BOOSTED))
    eventually(lambda: told.exists() and json.loads(told.read_text())["instances"][0]["boosted"])
    node.agent.kill()
    node.agent.wait()
    group.stop()
    group.start()
    assert group.do("spike 80 0.2")
    node.start()
    eventually(lambda: group.read(WEIGHT) == DOUBLE and time.time() > server.running(group.name)["started_at"] + 10)
    assert kinds(server, change) == []
    group.write(WEIGHT, DEFAULT)
    assert eventually(lambda: kinds(server, change)) == ["reapplied"]
    assert group.read(WEIGHT) == DOUBLE
    group.stop()
    eventually(lambda: not told.exists())


def write_unit(name, *lines):
    text = "\n".join(["[Unit]", "DefaultDependencies=no", "StartLimitIntervalSec=0", "[Service]", *lines])
    Path("/run/systemd/system").mkdir(exist_ok=True)
    Path("/run/systemd/system", name).write_text(text)
    systemctl("start", name)


def test_v2_a_unit_keeps_a_change_and_is_undone_while_stopped(server, change):
    write_unit("kept.service", "ExecStart=/bin/sleep 600", "MemoryMax=200M")
    values = {"memory_protected_bytes": 8 * MIB, "cpu_weight": 200, "cpu_limit_cores": 0.5}
    assert "capped" in applied(server.order("kept.service", 100 * MIB, change, **values))["reason"]
    systemctl("set-property", "kept.service", "MemoryMax=300M")  # for good, and over the agent's
    applied(server.order("kept.service", 100 * MIB, change))
    systemctl("daemon-reload")
    systemctl("restart", "kept.service")
    assert kernel("kept.service") == [str(100 * MIB), str(8 * MIB), "max", "200", "50000 100000"]
    systemctl("stop", "kept.service")
    undo(server, change)
    shown = systemctl("show", "kept.service", "--value", "-pMemoryMax,MemoryLow,CPUWeight,CPUQuotaPerSecUSec")
    assert set(shown.splitlines()) == {str(200 * MIB), "0", "[not set]", "infinity"}
    assert not list(Path("/run/systemd/system.control").glob("kept.service.d/*"))
    assert str(200 * MIB) in Path("/etc/systemd/system.control/kept.service.d/50-MemoryMax.conf").read_text()


def test_v2_a_boosted_unit_starts_without_the_agent_and_is_held_after_a_reboot(node, server, change):
    start = f"echo spike 60 0.2 | {' '.join(HOG)} && touch /run/spiked && exec sleep 600"
    write_unit("eager.service", f"ExecStart=/bin/sh -c '{start}'", "MemoryMax=200M", "CPUWeight=100")
    eventually(Path("/run/spiked").exists)
    replaced = [{"memory_max_bytes": 200 * MIB, "cpu_weight": 100}]
    boosting(server, change, "eager.service", replaced=replaced, watch=watch())
    wait_for_boost("eager.service")
    node.agent.terminate()
    assert node.agent.wait(30) == 0
    steady = [str(100 * MIB), "0", "max", "200", "max 100000"]
    assert kernel("eager.service") == steady
    Path("/run/spiked").unlink()
    systemctl("restart", "eager.service")
    eventually(Path("/run/spiked").exists)
    assert kernel("eager.service") == steady
    # All that a reboot does to a unit.
    shutil.rmtree("/run/systemd/system.control/eager.service.d")
    systemctl("daemon-reload")
    systemctl("restart", "eager.service")
    assert kernel("eager.service")[0] == str(200 * MIB)
    node.start()
    wait_for_boost("eager.service")
    undo(server, change)
    assert (kernel("eager.service"), kinds(server, change)) == ([str(200 * MIB), "0", "max", "100", "max 100000"], [])


def test_v2_a_value_that_an_override_sets_is_refused(server, change):
    (folder := Path("/run/systemd/system/overridden.service.d")).mkdir(parents=True)
    (folder / "override.conf").write_text("[Service]\nMemoryMax=200M\n")
    write_unit("overridden.service", "ExecStart=/bin/sleep 600")
    assert "10-override.conf" in server.order("overridden.service", 100 * MIB, change)[0]["reason"]
    assert (ROOT / "system.slice/overridden.service" / LIMIT).read_text() == f"{200 * MIB}\n"


def test_v2_a_transient_service_that_keeps_restarting_is_undone(server, change):
    properties = ["-pDefaultDependencies=no", "-pMemoryMax=200M", "-pRestart=always", "-pStartLimitIntervalSec=0"]
    script = "test -e /run/crashing || exec sleep 600"
    subprocess.run(["systemd-run", "--unit=passing", *properties, "-pRestartSec=0.3", "sh", "-c", script], check=True)
    applied(server.order("passing.service", 100 * MIB, change, watch()))
    assert systemctl("show", "passing.service", "--value", "-pMemoryMax") == str(100 * MIB)
    Path("/run/crashing").touch()
    systemctl("kill", "passing.service")
    (event,) = eventually(lambda: server.events(change))
    Path("/run/crashing").unlink()
    assert (event["kind"], event["reason"][:12]) == ("undone", "It restarted")
    assert systemctl("show", "passing.service", "--value", "-pMemoryMax") == str(200 * MIB)
    assert not list(Path("/run/systemd/transient").glob("passing.service.d/*"))


def test_v2_a_unit_that_dies_as_it_starts_is_undone(node, server, change):
    start = f"echo spike 60 | {' '.join(HOG)} && touch /run/started && exec sleep 600"
    write_unit("spiky.service", f"ExecStart=/bin/sh -c '{start}'", "Restart=always", "RestartSec=3")
    eventually(Path("/run/started").exists)
    applied(server.order("spiky.service", 30 * MIB, change, watch()))
    Path("/run/started").unlink()
    with node.looking_away():
        systemctl("stop", "spiky.service")
    eventually(lambda: not server.running("spiky.service"))
    with node.looking_away():
        systemctl("start", "spiky.service")
        eventually(lambda: systemctl("show", "spiky.service", "--value", "-pSubState") == "auto-restart")
    assert eventually(lambda: kinds(server, change)) == ["undone"]
    eventually(Path("/run/started").exists)


def test_v2_a_container_keeps_a_change_and_is_undone_while_stopped(server, docker, change):
    scope = f"docker-{docker.run('sized', '-m200m', '--cpus=1', '--cpu-shares=1024')}.scope"
    before = docker.settings("sized")
    applied(server.order("sized", 100 * MIB, change, cpu_weight=200, cpu_limit_cores=0.5))
    docker("restart", "-t0", "sized")
    assert kernel(scope) == [str(100 * MIB), "0", str(200 * MIB), "200", "50000 100000"]
    steady = docker.settings("sized")
    boosting(server, change, "sized", versions=[eventually(lambda: server.running("sized"))["version"]])
    wait_for_boost(scope)
    assert docker.settings("sized") == steady
    docker("kill", "sized")
    undo(server, change)
    assert docker.settings("sized") == before


def test_v2_a_container_without_limits_gets_none_back(server, docker, change):
    scope = f"docker-{docker.run('free')}.scope"
    before = kernel(scope), docker.settings("free")
    applied(server.order("free", 100 * MIB, change, cpu_weight=200, cpu_limit_cores=0.5))
    systemctl("daemon-reload")
    assert kernel(scope) == [str(100 * MIB), "0", "max", "200", "50000 100000"]
    boosting(server, change, "free", versions=[server.running("free")["version"]])
    wait_for_boost(scope)
    undo(server, change)
    assert (kernel(scope), docker.settings("free")) == before
