"""The whole product on cgroup v2: a unit, a container and Nomad's tasks in one machine, and a real site outside."""

import pytest

from capacity.nomad.client import path
from capacity.units import MIB
from tests.kernel import docker
from tests.kernel.machine import Machine
from tests.kernel.machine_guest import IMAGE, RUN
from tests.support.nomad import task
from tests.support.operator import PROMPT, Operator, name_of, raw_task, service
from tests.support.site import Site

# Each hog's last argument but one is its own, to find its process by.
UNIT, CONTAINER, DOCKER_TASK, RAW_TASK = "shop.service", "cache", name_of("boxed"), name_of("bare")
STEADY_MIB = {UNIT: 5, CONTAINER: 6, DOCKER_TASK: 7, RAW_TASK: 8}


def hog(name):
    return ["0", "0", str(STEADY_MIB[name]), "0"]


def limits(machine):
    """What the kernel holds for each hog that runs. One command, since each takes a while."""
    script = """pgrep -ax hog | while read pid _ _ _ steady _; do
        read group </proc/$pid/cgroup && read limit </sys/fs/cgroup${group#0::}/memory.max && echo $steady $limit
    done 2>/dev/null; :"""
    found = dict(line.split() for line in machine.shell(script).splitlines())
    return {name: found.get(str(steady)) for name, steady in STEADY_MIB.items()}


def everywhere(mebibytes):
    return dict.fromkeys(STEADY_MIB, str(mebibytes * MIB))


@pytest.fixture(scope="module")
def machine():
    with Machine() as machine:
        yield machine


@pytest.fixture(scope="module")
def people(machine):
    site = Site("--no-agent", env=machine.variables("write") | PROMPT)
    site.port = machine.site_port
    with site:
        machine.enrol(site)
        config = {"image": IMAGE, "command": "/hog", "args": hog(DOCKER_TASK), "network_mode": "none"}
        machine.submit(service("boxed", task(memory=256, Driver="docker", Config=config)))
        machine.submit(service("bare", raw_task(RUN / "hog", hog=hog(RAW_TASK), memory=256)))
        machine.start_unit(UNIT, f"{RUN}/hog {' '.join(hog(UNIT))}", "MemoryMax=256M", "Restart=always")
        # It outlives its hog, since Docker answers nobody about a container that it is restarting, which is slow here.
        options = f"--name={CONTAINER} --network=none --memory=256m -v {RUN}/hog:/hog"
        script = f"while :; do /hog {' '.join(hog(CONTAINER))}; done"
        machine.shell(f"docker run -d {options} {docker.IMAGE} /bin/sh -c '{script}'")
        yield Operator(site, machine.logs, patience_seconds=300)


@pytest.fixture(scope="module")
def shrinks(people):
    return {name: people.request_shrink(name, "live", 64) for name in STEADY_MIB}


def test_each_is_found_once_under_its_own_name(machine, people, shrinks):
    found = [people.measured(name) for name in STEADY_MIB]
    assert [each["kind"] for each in found] == ["systemd", "container", "nomad", "nomad"]
    assert [[one["memory_limit_bytes"] for one in each["instances"]] for each in found] == [[256 * MIB]] * 4
    others = {each["name"] for each in people.get("workloads/")} - STEADY_MIB.keys()
    assert all(name.endswith(".service") for name in others), others

    [allocation] = people.wait_for(lambda: machine.allocations(service("boxed"), "running"))
    assert machine.shell(f"cat /sys/fs/cgroup/nomad.slice/share.slice/{allocation['ID']}.app.scope/cgroup.procs") == ""


def test_a_live_change_lands_on_each_and_lasts_through_a_reload(machine, people, shrinks):
    processes = machine.shell("pgrep -x hog")
    people.approve(*shrinks.values())
    for change in shrinks.values():
        people.reaches(change, "watching")
    assert limits(machine) == everywhere(64)

    # With the agent paused, so that it is not the one who keeps them.
    machine.shell("systemctl kill -sSTOP trimtab-agent && systemctl daemon-reload")
    after_reload = limits(machine)
    machine.shell("systemctl kill -sCONT trimtab-agent")
    assert after_reload == everywhere(64)
    assert machine.shell("pgrep -x hog") == processes


def test_a_bad_shrink_is_undone_on_each(machine, people, shrinks):
    assert limits(machine) == everywhere(64)
    machine.shell("kill -USR1 $(pgrep -x hog)")
    for change in shrinks.values():
        assert "killed for lack of memory" in people.reaches(change, "rolled_back")["reason"]
    people.wait_for(lambda: limits(machine) == everywhere(256), lambda: limits(machine))
    assert machine.shell(f"systemctl show -pMemoryMax --value {UNIT}") == str(256 * MIB)
    assert machine.shell(f"docker inspect -f '{{{{.HostConfig.Memory}}}}' {CONTAINER}") == str(256 * MIB)


def test_a_resize_of_the_docker_tasks_job_reaches_its_kernel_limit(machine, people):
    change = people.request_shrink(DOCKER_TASK, "job", 192)
    people.approve(change)
    people.reaches(change, "watching")
    assert limits(machine)[DOCKER_TASK] == str(192 * MIB)
    assert machine.admin.get(path("job", "boxed"))["Version"] == 1

    def reported():
        return [each["memory_limit_bytes"] for each in people.workload(DOCKER_TASK)["instances"]]

    people.wait_for(lambda: reported() == [192 * MIB], reported)
