"""Resizes as users make them, with nothing simulated but a week of history. The tests share one lab, for speed."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from capacity.protocol import (
    ORDER_FORMAT,
    Batch,
    Event,
    NomadTask,
    Outcome,
    Report,
    Running,
    Sample,
    Status,
    Task,
    Track,
)
from capacity.units import GIB, MIB
from enforcement.agent.client import Client
from tests.support.nomad import task
from tests.support.operator import answer, name_of, raw_task, service
from tests.support.whole import whole_product

LIVE = ("heard", "alone", "mine")  # the tasks of the job "live"
STARTS_LARGE = (100, 0.2, 8, 0)


@pytest.fixture(scope="module")
def whole():
    with whole_product() as whole:
        jobs = [service(name, task(memory=128)) for name in ("late-exec", "raced", "seconded", "edited")]
        jobs += [service("greedy", task(memory=768)), service("late-raw", raw_task(whole.hog, memory=128))]
        jobs += [service("early-exec", task(hog=STARTS_LARGE, memory=128))]
        jobs += [service("early-raw", raw_task(whole.hog, hog=STARTS_LARGE, memory=128))]
        for job in [*jobs, service("live", *(task(name, memory=128) for name in LIVE))]:
            whole.lab.submit(job)  # together they take all 2,048 MiB of the client
        # Asked for at once, since that makes the node report every 2 s.
        whole.live = {name: whole.people.request_shrink(name_of("live", name), "live", 64) for name in LIVE}
        whole.people.import_calm_week(*map(name_of, ["greedy", "late-exec", "late-raw"]), name_of("live", "heard"))
        yield whole


@pytest.fixture
def people(whole):
    return whole.people


def is_sound(advice):
    """It rests on the imported week, and on what the agent has seen of the start."""
    return advice["maturity"] == "ready" and "restart it once" not in advice["evidence"].get("startup_unseen", "")


def accept_advice(people, job_id):
    """Gives the change and its memory."""
    workload = people.advice(name_of(job_id), is_sound)["workload"]
    [entry] = people.get("queue/", workload=workload)
    [result] = answer(people.ann.post("queue/request/", json={"items": [entry["item"]], "only": "memory"}))["results"]
    assert result["ok"], result
    [change] = people.get("changes/", workload=workload)
    people.approve(change["id"])
    return change["id"], change["memory_bytes"]


def assert_not_advised_again(people, name, change):
    harmful = people.change(change)["memory_max_bytes"] or people.change(change)["memory_bytes"]
    people.advice(name, lambda advice: (advice["memory_max_bytes"] or advice["memory_bytes"]) >= 1.25 * harmful)
    assert not [each for each in people.get("audit/", action="change.rolling_back") if each["actor"] in ("ann", "bob")]


def at_once(*approvers, change):
    line = threading.Barrier(len(approvers))

    def approve(approver):
        line.wait()
        return approver.post(f"changes/{change}/approve/").status_code

    with ThreadPoolExecutor(len(approvers)) as pool:
        return sorted(pool.map(approve, approvers))


def test_a_job_that_asks_far_too_much_is_resized_and_a_blocked_one_then_fits(whole, people):
    [measured] = people.measured(name_of("greedy"))["instances"]
    assert measured["memory_limit_bytes"] == 768 * MIB
    whole.lab.submit(service("blocked", task(memory=512)))
    people.wait_for(lambda: "blocked" in [e["Status"] for e in whole.lab.admin.get("/v1/job/blocked/evaluations")])
    assert not whole.allocations("blocked", None)

    change, advised = accept_advice(people, "greedy")
    assert 40 * MIB < advised <= 64 * MIB
    assert people.reaches(change, "watching")["author"] is None
    assert (whole.asked("greedy"), whole.limit_mib("greedy")) == ((1, advised / MIB), advised / MIB)
    people.wait_for(lambda: whole.allocations("blocked"))


def test_a_job_that_is_killed_in_its_rollout_or_after_it_is_rolled_back(whole, people):
    late = {job: accept_advice(people, job)[0] for job in ("late-exec", "late-raw")}
    early = {job: people.request_shrink(name_of(job), "job", 64) for job in ("early-exec", "early-raw")}
    people.approve(*early.values())
    for job, change in late.items():
        people.reaches(change, "watching")
        assert whole.lab.admin.get(f"/v1/job/{job}/deployment")["Status"] == "successful"
        whole.process(job).send_signal(signal.SIGUSR1)

    for job, change in (early | late).items():
        assert "killed for lack of memory" in people.reaches(change, "rolled_back")["reason"]
        assert (whole.asked(job), whole.limit_mib(job)) == ((2, 128), 128)
    for job, change in late.items():
        assert_not_advised_again(people, name_of(job), change)


def test_a_live_shrink_that_kills_is_rolled_back(whole, people):
    assert people.advice(name_of("live", "heard"), is_sound)["memory_bytes"] <= 64 * MIB
    people.approve(change := whole.live["heard"])
    people.reaches(change, "watching")
    assert whole.limit_mib("live", "heard") == 64
    whole.process("live", "heard").send_signal(signal.SIGUSR1)

    assert "killed for lack of memory" in people.reaches(change, "rolled_back")["reason"]
    people.wait_for(lambda: whole.limit_mib("live", "heard") == 128)
    assert_not_advised_again(people, name_of("live", "heard"), change)


def test_an_agent_undoes_it_with_the_server_out_of_reach_and_tells_it_later(whole, people):
    people.approve(change := whole.live["alone"])
    people.reaches(change, "watching")
    whole.to_site.cut = True
    try:
        people.wait_for(lambda: "Cannot reach" in whole.agent.output)
        whole.process("live", "alone").send_signal(signal.SIGUSR1)
        people.wait_for(lambda: "killed for lack of memory" in whole.agent.output.rpartition("Cannot reach")[2])
        people.wait_for(lambda: whole.limit_mib("live", "alone") == 128)
        assert not people.change(change)["is_rolling_back"]
    finally:
        whole.to_site.cut = False
    assert "killed for lack of memory" in people.reaches(change, "rolled_back")["reason"]
    assert "node.undone" in people.history(change)
    assert whole.limit_mib("live", "alone") == 128


def test_racing_approvers_write_once(whole, people):
    raced = people.request_shrink(name_of("raced"), "job", 96)
    assert at_once(people.ann, people.bob, people.ann, people.bob, change=raced) == [200, 409, 409, 409]
    people.reaches(raced, "watching")

    people.set_rules(approvers_needed=2)
    try:
        seconded = people.request_shrink(name_of("seconded"), "job", 96)
        assert at_once(people.ann, people.ann, people.ann, change=seconded) == [200, 403, 403]
        assert people.change(seconded)["state"] == "pending"
        assert at_once(people.bob, people.ada, change=seconded) == [200, 409]
        assert len(people.reaches(seconded, "watching")["approvers"]) == 2
    finally:
        people.set_rules(approvers_needed=1)
    for job, change in (("raced", raced), ("seconded", seconded)):
        assert (whole.asked(job), whole.to_nomad.registered[job]) == ((1, 96), 1)
        assert people.history(change).count("change.approved") == 1


def test_a_job_edited_after_the_approval_keeps_the_edit(whole, people):
    def edit(release):
        whole.lab.submit(service("edited", task(memory=128, Env={"RELEASE": release})))

    frozen = people.request_shrink(name_of("edited"), "job", 96)
    people.freeze()
    try:
        people.approve(frozen)
        edit("2")
    finally:
        people.freeze(False)
    people.reaches(frozen, "stale")

    # And at the last moment, with Trimtab's own call on its way.
    def overtake():
        change = people.request_shrink(name_of("edited"), "job", 96)
        people.approve(change)
        people.wait_for(lambda: "edited" in whole.to_nomad.held or people.change(change)["state"] == "stale")
        return "edited" in whole.to_nomad.held and change  # or else the first edit had not been synced yet

    whole.to_nomad.holds["edited"] = "call"
    try:
        overtaken = people.wait_for(overtake)
        edit("3")
    finally:
        whole.to_nomad.release()
    people.wait_for(lambda: people.change(overtaken)["state"] == "stale", lambda: people.change(overtaken))
    assert (whole.asked("edited"), whole.to_nomad.registered["edited"]) == ((2, 128), 0)
    assert whole.job("edited")["TaskGroups"][0]["Tasks"][0]["Env"] == {"RELEASE": "3"}


def test_a_node_can_neither_report_nor_fetch_for_another(whole, people):
    name, change, gate, client = name_of("live", "mine"), whole.live["mine"], whole.to_site, Client(whole.site.url)
    secret = client.enrol(whole.site.token("agent", "other-nodes"), "c2").secret

    def pose_as_c1(order_id):
        """With all of c1's identifiers in hand."""
        real, key = gate.tasks["mine"], gate.orders["mine"]["change"]
        claims = [Task(real["key"], real["workload"], real["kind"], nomad=NomadTask(**real["nomad"]))]
        claims.append(Task("namesake", name, "cgroup"))
        sample = Sample(int(time.time()), 5, 1, 1, GIB, GIB, oom_kills=1)
        status = Status(4, 8 * GIB, list(map(Running, claims)), enforcing=True, order_format=ORDER_FORMAT)
        status.outcomes = [Outcome(order_id, "applied")]
        status.events = [Event(f"{kind}-{order_id}", key, kind) for kind in ("undone", "fight")]
        before = people.history(change)
        reply = client.report(
            secret, Report(status, [Batch(str(order_id), [Track(each, [sample]) for each in claims])])
        )
        assert (reply.orders, reply.undos, reply.holds) == ([], [], [])
        assert people.history(change) == before
        assert [each["node"] for each in people.get(f"workloads/{workload}/")["instances"]] == ["c1"]

    workload = people.measured(name)["id"]
    gate.loses["mine"] = "order"
    people.approve(change)
    people.wait_for(lambda: "mine" in gate.lost)
    pose_as_c1(gate.orders["mine"]["id"])
    assert [step["state"] for step in people.change(change)["steps"]] == ["ordered"]

    gate.loses["mine"] = "undo"
    people.reaches(change, "watching")
    pose_as_c1(1)

    people.undo(change)
    pose_as_c1(people.wait_for(lambda: gate.undos.get("mine"))["id"])
    assert whole.limit_mib("live", "mine") == 64
    del gate.loses["mine"]
    assert "ann undid it" in people.reaches(change, "rolled_back")["reason"]
    assert whole.limit_mib("live", "mine") == 128
