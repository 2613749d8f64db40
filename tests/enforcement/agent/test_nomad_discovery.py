import os
import subprocess
import sys
import time

import psutil
import pytest

from capacity.protocol import NomadTask
from capacity.units import MIB
from enforcement.agent.cgroups.process_clock import ProcessClock
from enforcement.agent.containers import container_label
from tests.enforcement.agent.machine import FakeCgroup, Machine
from tests.enforcement.agent.test_discovery import COMPOSE, ID, kinds, save
from tests.support.needs import need
from tests.support.site import wait_for

ALLOCATION = "5456bd7a-9fc0-c0dd-6131-cbee77f57577"
WEB = f"web-{ALLOCATION}"
NOMAD_LABELS = {"com.hashicorp.nomad.alloc_id": ALLOCATION}
OTHER_ID = ID[::-1]


def path_of(machine, name="web", partition="share"):
    if machine.version == 1:
        return f"nomad/{ALLOCATION}.{name}"
    return f"nomad.slice/{partition}.slice/{ALLOCATION}.{name}.scope"


def docker(machine, name, labels, identifier=ID):
    config = {"Name": f"/{name}", "Config": {"Labels": labels, "Image": "web:2", "Env": ["PASSWORD=secret"]}}
    save(machine.folder / f"var/lib/docker/containers/{identifier}/config.v2.json", config)
    return machine.task(f"docker/{identifier}" if machine.version == 1 else f"system.slice/docker-{identifier}.scope")


def nomad_tasks(machine):
    return {name: (task.kind, task.nomad) for name, task in machine.running().items()}


def test_any_task_name_comes_back_exactly(machine):
    names = ["web", "a.b-c_d", "db.service", "x.scope", " café 1,2\t", f"k:{ID}", f"{ALLOCATION}.x"]
    for position, name in enumerate(names):
        machine.task(path_of(machine, name, ("share", "reserve")[position % 2]))
    machine.start_agent()
    assert set(nomad_tasks(machine).values()) == {("cgroup", NomadTask(ALLOCATION, name)) for name in names}
    assert WEB in machine.running()


@pytest.mark.parametrize("globs", [(), ("*",), ("nomad/*", "nomad.slice/*"), ("nomad*/*/*",)])
def test_the_client_stays_apart_and_no_glob_counts_a_task_again(machine, globs):
    machine.task("system.slice/nomad.service")
    machine.task(path_of(machine).partition("/")[0])  # where executors go on v1
    machine.task(path_of(machine))
    machine.start_agent(*globs)
    client = {"system.slice": "cgroup"} if globs == ("*",) else {"nomad.service": "systemd"}
    assert kinds(machine) == {WEB: "cgroup"} | client


def test_a_like_name_elsewhere_is_no_nomad_task(machine):
    machine.task(f"apps/{ALLOCATION}.web")
    docker(machine, WEB, {})
    machine.task(path_of(machine, "x").replace(ALLOCATION, "not-an-id"))
    machine.start_agent("apps/*")
    assert nomad_tasks(machine) == {f"apps/{ALLOCATION}.web": ("cgroup", None), WEB: ("container", None)}


def test_a_docker_task_counts_without_its_decoy_and_its_pause_container(machine):
    FakeCgroup(machine, path_of(machine))
    docker(machine, WEB, NOMAD_LABELS | COMPOSE)
    docker(machine, f"nomad_init_{ALLOCATION}", NOMAD_LABELS, OTHER_ID)
    machine.start_agent()
    machine.run(10)
    assert nomad_tasks(machine) == {WEB: ("container", NomadTask(ALLOCATION, "web"))}
    tracks = machine.tracks()
    assert len({track["task"]["key"] for track in tracks}) == 1
    assert "secret" not in str(tracks)


def test_a_podman_task_counts_once_and_without_conmon(machine):
    save(machine.folder / "var/lib/containers/storage/overlay-containers/containers.json", [{"id": ID, "names": [WEB]}])
    parent = "machine.slice" if machine.version == 1 else "nomad.slice"
    FakeCgroup(machine, path_of(machine))
    FakeCgroup(machine, f"{parent}/libpod-{ID}.scope").set(anon=100)
    machine.task(f"{parent}/libpod-{ID}.scope/container")
    machine.task(f"{parent}/libpod-conmon-{ID}.scope")
    machine.start_agent()
    assert nomad_tasks(machine) == {WEB: ("container", NomadTask(ALLOCATION, "web"))}
    assert container_label(ID, machine.folder, has_nomad=False).nomad is None


def test_dockers_data_root_is_found_on_its_command_line(machine):
    need(os.geteuid() == 0, "root, as which dockerd runs")
    docker(machine, WEB, NOMAD_LABELS)
    (machine.folder / "var/lib/docker").rename(machine.folder / "disk")
    (machine.folder / "dockerd").symlink_to(sys.executable)
    command = [machine.folder / "dockerd", "-Sc", "import time; time.sleep(600)", "--data-root=/disk"]
    machine.processes.append(subprocess.Popen(command))
    wait_for(lambda: container_label(ID, machine.folder).nomad == NomadTask(ALLOCATION, "web"), 5)


def test_a_launcher_is_neither_a_run_nor_part_of_one(machine):
    (machine.folder / "executor").write_text("read line")
    executor = subprocess.Popen(
        ["/usr/bin/nomad", "executor"], executable="/bin/sh", cwd=machine.folder, stdin=subprocess.PIPE
    )
    machine.processes.append(executor)
    machine.start_agent("apps/*")
    cgroup = machine.task(path_of(machine), pids=[executor.pid])
    machine.run(4)
    assert machine.tracks() == []
    cgroup.set(pids=[executor.pid, task := machine.spawn()])
    machine.run(4)
    assert machine.sampler.find(machine.running()[WEB].key).members == {task}


def test_a_restart_in_a_new_cgroup_is_a_new_instance(machine):
    first = machine.task(path_of(machine))
    machine.start_agent()
    key = machine.running()[WEB].key
    machine.end(*first.values["pids"])
    first.remove()
    machine.task(path_of(machine))
    machine.run(4)
    assert machine.running()[WEB].key != key


def test_only_reserved_cores_are_a_cpuset_on_v1(tmp_path):
    with Machine(tmp_path, 1, ["memory", "cpuset"]) as machine:
        for name, folder in {"web": "share", "db": f"reserve/{ALLOCATION}.db"}.items():
            pids = machine.task(path_of(machine, name)).values["pids"]
            (machine.root / "cpuset" / path_of(machine, name) / "cgroup.procs").write_text("")
            cpuset = FakeCgroup(machine, f"nomad/{folder}")
            cpuset.set(pids=pids)
            cpuset.write({"cpuset.effective_cpus": "2-3"})
        machine.start_agent()
        assert {task.nomad.name: task.limits.cpuset for task in machine.running().values()} == {
            "web": None,
            "db": "2-3",
        }


def log_kill(machine, path, priority=6):
    escaped = path.encode().decode("ascii", "backslashreplace")
    with (machine.folder / "dev/kmsg").open("a") as log:
        log.write(f"{priority},70,9,-;memory: usage 65536kB, limit 65536kB, failcnt 12\n")
        log.write(f"{priority},71,9,-;oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=/,mems_allowed=0,")
        log.write(f"oom_memcg=/{escaped},task_memcg=/{escaped},task=hog,pid=9,uid=0\n")


def kills(machine):
    tracks = [(track["task"], sum(sample[-1] or 0 for sample in track["samples"])) for track in machine.tracks()]
    return [(task["nomad"]["name"], task["limits"]["memory_limit_bytes"], count) for task, count in tracks if count]


def test_each_kill_counts_once_whether_or_not_its_cgroup_was_seen(machine):
    (machine.folder / "dev").mkdir()
    log_kill(machine, path_of(machine, "before the agent"))
    seen = machine.task(path_of(machine, "seen"))
    seen.set_limit(200)
    machine.start_agent()
    seen.set(kills=1)
    left = FakeCgroup(machine, path_of(machine, "left"))
    left.set_limit(32)
    left.set(kills=1)
    for name in ("seen", "left", "goné"):
        log_kill(machine, path_of(machine, name))
    log_kill(machine, path_of(machine, "from a process"), priority=14)
    log_kill(machine, f"another/machine/{path_of(machine, 'nested')}")
    machine.count_kills(3)
    machine.run(8)
    assert sorted(kills(machine)) == [("goné", 64 * MIB, 1), ("left", 32 * MIB, 1), ("seen", 200 * MIB, 1)]


def test_the_process_clock_counts_children_once_whether_or_not_it_saw_them():
    script = """
import os, sys, time
for seconds in (0.02, 0.02, 0.3, 0.02):
    if not os.fork():
        while time.process_time() < seconds: pass
        os._exit(0)
    time.sleep(seconds + 0.1)  # leaves it a zombie for a while
    os.wait()
os.close(1)
sys.stdin.read()
"""
    need(sys.platform == "linux", "Linux")
    with subprocess.Popen([sys.executable, "-ISc", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        process, clock, counts = psutil.Process(parent.pid), ProcessClock(), []
        os.set_blocking(parent.stdout.fileno(), False)
        while parent.stdout.read() is None:
            counts.append(clock.seconds({parent.pid, *(child.pid for child in process.children())}))
            time.sleep(0.08)
        assert counts == sorted(counts)
        assert clock.seconds({parent.pid}) == pytest.approx(sum(process.cpu_times()[:4]), abs=0.03)
        assert clock.seconds({parent.pid}) > 0.3
    assert ProcessClock().seconds({0}) is None
