"""SIGKILL of each part of the product, with a change held at each step on each route."""

import signal
from itertools import product

import httpx
import pytest

from tests.faults.write_counter import WriteCounter
from tests.support.operator import name_of, raw_task, service
from tests.support.site import is_alive
from tests.support.whole import whole_product

# The worker is last, since what it had leased stays so for half a minute.
VICTIMS = ("web", "broker", "agent", "worker")
STEPS = ("approved", "sent", "written", "undoing")
LOST_ON_LIVE = {"sent": "order", "written": "outcome", "undoing": "undo"}
HELD_ON_JOB = {"sent": "call", "written": "answer", "undoing": "answer"}
CASES = [f"{victim}-{step}" for victim, step in product(VICTIMS, STEPS)]
OLD_MIB, NEW_MIB = 48, 40


@pytest.fixture(scope="module")
def whole():
    """Each case is a job of its own, and a task of the job "live"."""
    with whole_product() as whole, WriteCounter() as whole.writes:
        whole.lab.submit(service("live", *(raw_task(whole.hog, case, memory=OLD_MIB, cpu=50) for case in CASES)))
        for case in CASES:
            whole.lab.submit(service(case, raw_task(whole.hog, memory=OLD_MIB, cpu=50)))
        people = whole.people
        whole.live = {case: people.request_shrink(name_of("live", case), "live", NEW_MIB) for case in CASES}
        whole.by_job = {case: people.request_shrink(name_of(case), "job", NEW_MIB) for case in CASES}
        whole.processes = {case: whole.process("live", case) for case in CASES}
        for case in CASES:
            whole.writes.watch(case, whole.limit_file("live", case))

        to_undo = [changes[f"{victim}-undoing"] for changes in (whole.live, whole.by_job) for victim in VICTIMS]
        people.approve(*to_undo)
        for change in to_undo:
            people.reaches(change, "watching")
        for victim in VICTIMS:
            hold_at_each_step(whole, victim)
            kill_and_await(whole, victim)
            let_go(whole)
        yield whole


def hold_at_each_step(whole, victim):
    people = whole.people

    def set_off(step, change):
        people.undo(change) if step == "undoing" else people.approve(change)

    for step, message in LOST_ON_LIVE.items():
        whole.to_site.loses[case := f"{victim}-{step}"] = message
        set_off(step, whole.live[case])
    people.wait_for(lambda: whole.to_site.loses.keys() <= whole.to_site.lost, lambda: whole.to_site.lost)
    for step, message in HELD_ON_JOB.items():
        whole.to_nomad.holds[case := f"{victim}-{step}"] = message
        set_off(step, whole.by_job[case])
        people.wait_for(lambda: whole.to_nomad.holds.keys() <= whole.to_nomad.held, lambda: whole.to_nomad.held)
    people.freeze()
    people.approve(whole.live[f"{victim}-approved"], whole.by_job[f"{victim}-approved"])

    assert [whole.limit_mib("live", f"{victim}-{step}") for step in STEPS] == [OLD_MIB, OLD_MIB, NEW_MIB, NEW_MIB]
    assert [whole.asked(f"{victim}-{step}")[0] for step in STEPS] == [0, 0, 1, 2]
    for changes in (whole.live, whole.by_job):
        found = [people.change(changes[f"{victim}-{step}"]) for step in STEPS]
        assert [each["state"] for each in found] == ["approved", "applying", "applying", "watching"]
        assert found[-1]["is_rolling_back"]


def kill_and_await(whole, victim):
    def find():
        words = {"web": ["granian"], "broker": ["redis-server", "valkey-server"], "worker": ["worker"]}[victim]
        return next(filter(None, map(whole.site.child, words)), None)

    def answers():
        try:
            return whole.people.get("nodes/")
        except httpx.TransportError:
            return False

    if victim == "agent":
        whole.agent.stop(signal.SIGKILL)
        whole.start_agent()
        return
    family = [process := find(), *process.children(recursive=True)]
    for each in reversed(family):
        each.kill()
    whole.people.wait_for(lambda: not any(map(is_alive, family)) and find() and answers())


def let_go(whole):
    whole.to_site.loses.clear()
    whole.to_nomad.release()
    whole.people.freeze(False)


def expected(case):
    """The state, the memory, and how many writes it takes."""
    return ("rolled_back", OLD_MIB, 2) if case.endswith("undoing") else ("watching", NEW_MIB, 1)


@pytest.mark.parametrize("case", CASES)
def test_a_live_change_is_written_once(whole, case):
    state, mebibytes, writes = expected(case)
    change = whole.people.reaches(whole.live[case], state)
    assert (whole.limit_mib("live", case), whole.writes.count(case)) == (mebibytes, writes)
    assert [step["state"] for step in change["steps"]] == ["applied"] * writes
    assert whole.people.history(change["id"]).count("step.applied") == 1

    process = whole.processes[case]
    switches = process.num_ctx_switches().voluntary
    whole.people.wait_for(lambda: process.num_ctx_switches().voluntary > switches)
    assert whole.process("live", case) == process


@pytest.mark.parametrize("case", CASES)
def test_a_job_is_registered_once(whole, case):
    state, mebibytes, writes = expected(case)
    whole.people.reaches(whole.by_job[case], state)
    assert (whole.asked(case), whole.to_nomad.registered[case]) == ((writes, mebibytes), writes)
    assert whole.limit_mib(case) == mebibytes

    allocations = whole.lab.admin.get(f"/v1/job/{case}/allocations")
    assert sorted(each["JobVersion"] for each in allocations) == list(range(writes + 1))
    runs = [each["TaskStates"]["app"] for each in allocations]
    assert not [run for run in runs if run["Restarts"] or run["Failed"]]
