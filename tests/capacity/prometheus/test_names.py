import pytest

from capacity.prometheus.cgroups import identify_cgroup
from capacity.prometheus.nomad import NOMAD

ID = "ab" * 32


@pytest.mark.parametrize(
    ("name", "key"),
    [*((name, ID) for name in (ID, f"docker-{ID}.scope", f"a.slice:docker:{ID}")), (f"libpod-conmon-{ID}.scope", None)],
)
def test_a_container_is_known_by_its_cgroup(name, key):
    identity = identify_cgroup([], {"id": f"/machine.slice/{name}"})
    assert (identity and identity.key) == key


@pytest.mark.parametrize(
    ("pod", "owner"),
    [
        ("api-7d9f8b6c5d-x2k4q", "api"),
        ("node-exporter-x2k4q", "node-exporter"),
        ("backup-29000123-x2k4q", "backup"),
        ("redis-cache-0", "redis-cache"),
        ("redis-cache", "redis-cache"),
    ],
)
def test_a_pod_is_named_after_its_owner(pod, owner):
    assert identify_cgroup([], {"namespace": "n", "pod": pod, "container": "c"}).workload == f"n/{owner}/c"


def test_the_labels_of_cadvisors_own_pod_name_nothing():
    labels = {"id": "/system.slice/ssh.service", "namespace": "n", "pod": "cadvisor-x2k4q", "container": "cadvisor"}
    assert identify_cgroup([], labels).workload == "ssh.service"


def test_a_glob_below_a_service_splits_it_up():
    globs = [["system.slice", "batch.service", "*"]]
    assert identify_cgroup(globs, {"id": "/system.slice/batch.service"}) is None
    assert identify_cgroup(globs, {"id": "/system.slice/batch.service/a"}).workload == "system.slice/batch.service/a"


def test_a_nomad_task_is_known_without_its_labels():
    alloc = "0a1b2c3d-0000-1111-2222-0123456789ab"
    of_nomad = NOMAD.identify({"alloc_id": alloc, "job": "j", "task_group": "g", "task": "my-task"})
    container = identify_cgroup([], {"id": f"/docker/{ID}", "name": f"my-task-{alloc}"})
    cgroup = identify_cgroup([["nomad.slice", "*", "*"]], {"id": f"/nomad.slice/share.slice/{alloc}.my-task.scope"})
    assert of_nomad.key == container.key == cgroup.key
    assert (of_nomad.workload, container.workload) == ("default/j/g/my-task", None)
    assert identify_cgroup([], {"id": f"/docker/{ID}", "name": f"nomad_init_{alloc}"}) is None
