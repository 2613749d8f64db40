import json
import os
import sys

import psutil
import pytest

from capacity.errors import UserError
from capacity.protocol import MAX_NAME_LENGTH, Limits
from capacity.units import MIB
from enforcement.agent import processes
from enforcement.agent.containers import container_label
from enforcement.agent.discovery import parse_glob
from enforcement.agent.names import valid_name
from tests.enforcement.agent.machine import FakeCgroup, Machine
from tests.support.needs import need

ID = "0123456789abcdef" * 4


def kinds(machine):
    return {name: task.kind for name, task in machine.running().items()}


def save(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def test_it_finds_services_containers_and_named_cgroups(machine):
    for path in ("system.slice/db.service", f"system.slice/docker-{ID}.scope", "apps/web", "other/unnamed"):
        machine.task(path)
    machine.task(f"machine.slice/libpod-conmon-{ID}.scope")
    machine.task("user.slice/user@0.service/dbus.service")
    FakeCgroup(machine, "apps/empty")
    machine.start_agent("apps/*", "system.slice/*")
    assert kinds(machine) == {"db.service": "systemd", ID[:12]: "container", "apps/web": "cgroup"}


def test_nested_cgroups_count_once(machine):
    FakeCgroup(machine, "apps/web")
    machine.task("apps/web/worker")
    machine.task(f"system.slice/ci.service/docker/{ID}")
    machine.start_agent("apps/*", "apps/*/*")
    assert kinds(machine) == {"apps/web": "cgroup", "ci.service": "systemd"}


def test_a_glob_can_ask_for_the_parts_of_a_service(machine):
    machine.task("system.slice/batch.service/a")
    machine.start_agent("system.slice/batch.service/*")
    assert kinds(machine) == {"system.slice/batch.service/a": "cgroup"}


@pytest.mark.parametrize(
    ("mounts", "cores", "memory"),
    [(["memory", "cpu", "cpuacct"], 0, 100 * MIB), (["memory"], None, 100 * MIB), (["cpuacct,cpu"], 0, None)],
)
def test_a_missing_v1_controller_is_unmeasured(tmp_path, mounts, cores, memory):
    with Machine(tmp_path, 1, mounts) as machine:
        machine.task()
        machine.start_agent("apps/*")
        machine.run(5)
        assert (machine.samples()[-1].cpu_cores, machine.samples()[-1].memory_peak_bytes) == (cores, memory)


@pytest.mark.parametrize("is_member", [True, False])
def test_a_v1_group_counts_only_if_the_task_has_joined_it(tmp_path, is_member):
    with Machine(tmp_path, 1, ["memory", "cpu,cpuacct", "cpuset"]) as machine:
        web = machine.task()
        web.write({"cpu.cfs_quota_us": 50, "cpu.cfs_period_us": 100, "cpu.shares": 1024, "cpuset.effective_cpus": 0})
        for name in () if is_member else ("cpu.stat", "cpuset.cpus"):
            web.file(name).with_name("cgroup.procs").write_text(f"{machine.spawn()}\n")
        machine.start_agent("apps/*")
        machine.run(10)
        assert machine.running()["apps/web"].limits == (Limits(0.5, 100, "0") if is_member else Limits())
        sample = machine.samples()[-1]
        assert {sample.cpu_cores, sample.cpu_throttled_ratio} == {0 if is_member else None}


def test_the_hybrid_layout_gives_pressure(tmp_path):
    with Machine(tmp_path, 1, ["memory", "cpu,cpuacct", "unified"]) as machine:
        machine.task()
        (machine.root / "unified/apps/web/cpu.pressure").write_text("some avg10=0.00 total=5\n")
        machine.start_agent("apps/*")
        machine.run(5)
        assert machine.samples()[-1].cpu_pressure_ratio == 0


def test_limits_read_alike_on_both_versions(machine):
    cgroup = machine.task()
    cgroup.set_limit(512)
    if machine.version == 2:
        cgroup.write({"cpu.max": "25000 50000", "cpu.weight": 200, "memory.low": 64 * MIB})
    else:
        cgroup.write({"cpu.cfs_quota_us": 25000, "cpu.cfs_period_us": 50000, "cpu.shares": 2048})
        cgroup.write({"memory.soft_limit_in_bytes": 64 * MIB})
    machine.task("apps/free")
    machine.start_agent("apps/*")
    assert machine.running()["apps/web"].limits == Limits(0.5, 200, None, 512 * MIB, 64 * MIB)
    assert machine.running()["apps/free"].limits == Limits()


def test_processes_are_grouped_only_while_no_cgroup_holds_a_task(machine, monkeypatch):
    monkeypatch.setattr(processes, "MIN_AGE_SECONDS", 0)
    machine.spawn()
    machine.start_agent()
    machine.run(2)
    assert kinds(machine)["sleep"] == "process"
    assert machine.samples(psutil.Process().name())[-1].memory_peak_bytes > 10 * MIB
    machine.task("system.slice/db.service")
    machine.run(3)
    assert kinds(machine) == {"db.service": "systemd"}


def test_a_glob_that_matches_nothing_does_not_fall_back(machine):
    machine.start_agent("apps/*")
    assert kinds(machine) == {}


@pytest.mark.parametrize("text", ["", "../x", "apps//x", "apps/**", "/sys/fs/cgroup/apps/*"])
def test_a_bad_glob_is_explained(text):
    with pytest.raises(UserError, match="below the cgroup root"):
        parse_glob(text)


def test_a_path_that_is_not_utf8_gets_a_valid_name(machine):
    need(sys.platform == "linux", "a file system that takes any bytes as a name")
    machine.task(os.fsdecode(b"apps/caf\xe9"))
    machine.start_agent("apps/*")
    assert list(machine.running()) == ["apps/caf\\udce9"]


def test_names_are_printable_bounded_and_distinct():
    names = {valid_name(raw) for raw in ("", "a\0b", "a\nb", "x" * 300, "x" * 301, "\0" * 200, "café")}
    assert len(names) == 7
    assert all(name.isprintable() and 0 < len(name) <= MAX_NAME_LENGTH for name in names)
    assert "café" in names


COMPOSE = {"com.docker.compose.project": "shop", "com.docker.compose.service": "api"}


@pytest.mark.parametrize(
    ("labels", "name"), [(None, "n1"), (COMPOSE, "shop/api"), (COMPOSE | {"com.docker.compose.oneoff": "True"}, "n1")]
)
def test_docker_containers_are_named(tmp_path, labels, name):
    save(tmp_path / "etc/docker/daemon.json", {"data-root": "/data"})
    config = {"Name": "/n1", "Config": {"Labels": labels, "Image": "api:2", "Env": ["PASSWORD=x"]}}
    save(tmp_path / f"data/containers/{ID}/config.v2.json", config)
    assert container_label(ID, tmp_path) == (name, "container", "api:2", None)


def test_podman_containers_are_named(tmp_path):
    listing = [{"id": "other", "names": ["no"]}, {"id": ID, "names": ["db"], "metadata": '{"image-name": "pg:16"}'}]
    save(tmp_path / "var/lib/containers/storage/overlay-containers/containers.json", listing)
    assert container_label(ID, tmp_path) == ("db", "container", "pg:16", None)


def test_containerd_containers_are_named(tmp_path):
    notes = {"sandbox-namespace": "shop", "sandbox-name": "api-0", "container-name": "app"}
    bundle = {"annotations": {f"io.kubernetes.cri.{key}": value for key, value in notes.items()}}
    save(tmp_path / f"run/containerd/io.containerd.runtime.v2.task/k8s.io/{ID}/config.json", bundle)
    assert container_label(ID, tmp_path).workload == "shop/api/app"


def test_a_strange_state_file_leaves_the_short_id(tmp_path):
    save(tmp_path / f"var/lib/docker/containers/{ID}/config.v2.json", ["strange"])
    assert container_label(ID, tmp_path).workload == ID[:12]
