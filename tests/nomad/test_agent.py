"""The agent among real tasks on cgroup v1, and as the system job of "Add a node"."""

import json
import socket
import statistics
import subprocess
import time
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from capacity.units import MIB
from tests.enforcement.agent.receiver import TOKEN, Receiver
from tests.enforcement.handout.pasting import commands, python_with_psutil
from tests.labs.nomad.network import Forwarder
from tests.support.nomad import job, task
from tests.support.probes import post_form, signed_in
from tests.support.site import Site, clean_environment, wait_for

NO_SECOND_TRY = {"RestartPolicy": {"Attempts": 0, "Mode": "fail"}, "ReschedulePolicy": {"Attempts": 0}}
# Children that each use a few milliseconds, so that no reading sees one.
FORKS = "while :; do (i=0; while [ $i -lt 5000 ]; do i=$((i+1)); done); sleep 0.05; done"


def raw(lab, name, *arguments, command=None, **fields):
    config = {"command": command or str(lab.folder / "bin/hog"), "args": [str(each) for each in arguments]}
    return task(name, Driver="raw_exec", Config=config, **fields)


@pytest.fixture(scope="module")
def seen(lab):
    """One allocation's tasks, as a receiver is told of them."""
    tasks = [task("web.1-a", (0, 0, 20, 20), Env={"PASSWORD": "hunter2"}), raw(lab, "raw x.service", 0, 0, 30, 20)]
    tasks += [raw(lab, "forks", "-c", FORKS, command="/bin/sh"), task("pinned", cores=1)]
    with Receiver() as receiver:
        agent = lab.start_agent("c1", SimpleNamespace(port=receiver.server_port, token=lambda role: TOKEN))
        wait_for(lambda: receiver.statuses, explain=lambda: agent.output)
        (allocation,) = lab.run(job("shop", *tasks))
        receiver.allocation = allocation["ID"]
        yield receiver
        agent.stop()
        lab.stop(job("shop"))


def running(seen, name):
    return wait_for(lambda: seen.running(f"{name}-{seen.allocation}"))


def test_a_raw_exec_task_that_dies_at_once_is_seen_to_be_killed(lab, seen):
    group = {"RestartPolicy": {"Attempts": 1, "Delay": 4 * 10**9, "Interval": 600 * 10**9, "Mode": "fail"}}
    greedy = job("greedy", raw(lab, "app", 0, 0, 100, 0, memory=32), group=NO_SECOND_TRY | group)
    lab.submit(greedy)
    workload = f"app-{wait_for(lambda: lab.allocations(greedy))[0]['ID']}"
    wait_for(lambda: any(sample.oom_kills for sample in seen.samples(workload)))
    assert {track["task"]["limits"]["memory_limit_bytes"] for track in seen.tracks(workload)} == {32 * MIB}


def test_tasks_are_named_and_measured_without_their_executors(seen):
    for name, mebibytes in {"web.1-a": 20, "raw x.service": 30}.items():
        found = running(seen, name)
        assert (found["kind"], found["nomad"]) == ("cgroup", {"allocation": seen.allocation, "name": name})
        assert (found["limits"]["memory_limit_bytes"], found["limits"]["cpuset"]) == (64 * MIB, None)
        sample = wait_for(lambda workload=found["workload"]: seen.samples(workload)[1:])[0]
        assert mebibytes * MIB < sample.memory_mean_bytes < (mebibytes + 10) * MIB
        assert 0.01 < sample.cpu_cores < 0.25
        assert len({track["task"]["key"] for track in seen.tracks(found["workload"])}) == 1
    assert running(seen, "pinned")["limits"]["cpuset"].isdigit()
    assert "hunter2" not in json.dumps([seen.statuses, seen.batches])


def test_children_that_have_exited_count(lab, seen):
    workload = running(seen, "forks")["workload"]
    samples = wait_for(lambda: seen.samples(workload)[1:] and seen.samples(workload))
    pids = (lab.cgroup("c1", "memory", seen.allocation, "forks") / "cgroup.procs").read_text().split()
    shell = psutil.Process(min(map(int, pids)))
    cores = sum(shell.cpu_times()[:4]) / (time.time() - shell.create_time())
    assert statistics.fmean(sample.cpu_cores for sample in samples) == pytest.approx(cores, rel=0.4)
    assert shell.cpu_times().children_user > 2 * shell.cpu_times().user


def test_a_restart_is_a_new_instance(lab, seen):
    before = running(seen, "web.1-a")["key"]
    lab.admin.post(f"/v1/client/allocation/{seen.allocation}/restart", {"TaskName": "web.1-a"})
    assert wait_for(lambda: running(seen, "web.1-a")["key"] != before)
    reported = [each["task"] for status in seen.statuses for each in status["running"]]
    runs = [each for each in reported if each["workload"] == f"web.1-a-{seen.allocation}"]
    assert len({each["key"] for each in runs}) == 2
    assert {each["limits"]["memory_limit_bytes"] for each in runs} == {64 * MIB}


def test_the_pasted_system_job_reports_and_is_sized_apart(lab, tmp_path):
    python = python_with_psutil(tmp_path / "python")
    with (
        Site("--no-agent", env=lab.variables()) as site,
        closing(Forwarder(lab.network.socket(), site.port, socket.socket, site.port)),
    ):
        browser = signed_in(site)
        command = commands(post_form(browser, browser.get("/nodes/"), "/nodes/add/").text)[1]
        options = (
            f"""-var python={python} -var 'options=["--state-dir", "{tmp_path}/state"]' -var enforce=true -detach -"""
        )
        env = clean_environment(**lab.variables("management"), no_proxy="*")
        done = subprocess.run(command.removesuffix("-") + options, shell=True, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        token, spec = command.split()[2], lab.admin.get("/v1/job/trimtab-agent")
        assert token not in done.stdout + json.dumps(
            [spec, lab.admin.get("/v1/job/trimtab-agent/submission", version=0)]
        )

        def workload():
            found = browser.get("/api/v1/workloads/", params={"search": "trimtab-agent/agent/agent"}).json()["results"]
            return found and found[0]["memory_used_bytes"] and found[0]

        found = wait_for(workload, explain=lambda: f"{lab.allocations(spec)}{lab.logs()}")
        assert 10 * MIB < found["memory_used_bytes"] < 64 * MIB
        assert [(each["name"], each["enforcing"]) for each in browser.get("/api/v1/nodes/").json()["results"]] == [
            ("c1", True)
        ]
        lab.stop(spec)
