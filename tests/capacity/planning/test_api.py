import threading
from datetime import timedelta

import pytest
from django.db.models import QuerySet
from django.utils import timezone

from capacity.fleet.models import Environment
from capacity.planning import running
from capacity.planning.models import Plan
from capacity.planning.snapshot import snapshot_of
from capacity.planning.tasks import run_plans
from capacity.units import GIB, MIB
from tests.capacity.planning.small_fleet import six_nodes
from tests.support.pipeline import give_history, steady_history


@pytest.fixture
def fleet(make_node):
    return six_nodes(make_node)


@pytest.fixture
def ask(api):
    return lambda role="requester", **body: api(role).post("/api/v1/plans/", body)


@pytest.fixture
def plan(api, ask):
    def worked_out(**scenario):
        created = ask(scenario=scenario)
        assert created.status_code == 201, created.text
        run_plans()
        run_plans()
        return api("viewer").get(f"/api/v1/plans/{created.json()['id']}/").json()

    return worked_out


@pytest.mark.parametrize(("days", "nodes"), [(2, 6), (7, 2)])
def test_recommendations_free_nodes_and_money_only_once_they_are_ready(fleet, api, plan, days, nodes):
    api("admin").post("/api/v1/prices/", {"monthly_price": 100})
    for workload in fleet:
        give_history(workload, steady_history(days))
    done = plan(recommendations=True)
    assert [done[name] for name in ("nodes_before", "nodes_after", "monthly_cost_after")] == [6, nodes, 100 * nodes]
    assert ("6 of 6 workloads ask no less" in " ".join(done["result"]["caveats"])) == (days == 2)
    assert done["result"]["draining"]["spare_nodes"] == (days == 7)
    assert done["result"]["after"]["risk"]["memory_overflow_minutes"] == 0


def test_a_new_job_that_does_not_fit_says_what_is_exhausted(fleet, plan):
    assert plan(new_job={"count": 6, "memory_bytes": 10 * GIB})["fits"]
    result = plan(new_job={"count": 7, "memory_bytes": 10 * GIB})["result"]
    [unplaced] = result["unplaced"]
    assert (result["fits"], unplaced["count"], "memory" in unplaced["reason"].lower()) == (False, 1, True)


def test_losing_a_datacenter_leaves_its_workloads_with_no_place(fleet, plan):
    losses = plan()["result"]["resilience"]["datacenters"]
    assert {loss["name"]: sum(each["count"] for each in loss["unplaced"]) for loss in losses} == {"a": 3, "b": 3}


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"scenario": {"shapes": [{"name": "s", "cpu_cores": 4, "memory_bytes": GIB, "monthly_price": -1}]}}, "price"),
        ({"scenario": {"new_job": {"memory_bytes": 64 * GIB}}}, "32.0 GiB"),
        ({"scenario": {"new_job": {"spec": {"TaskGroups": 7}}}}, "job"),
        ({"scenario": {"memory_factor": 0}}, "memory factor"),
        ({"scenario": {"growth": 5}}, "growth"),
        ({"scenario": {"growth_percent": "much"}}, "growth_percent"),
        ({"scenario": []}, "object"),
        ({"environment": "nowhere"}, "nowhere"),
        ({"environment": "empty"}, "no nodes"),
        ({"recommendations": True}, "recommendations"),
    ],
)
def test_nonsense_gets_a_clear_message(fleet, ask, body, named):
    Environment.objects.create(name="empty")
    response = ask(**body)
    assert (response.status_code, named in response.text, Plan.objects.count()) == (400, True, 0), response.text


def test_a_pasted_job_keeps_no_secret(fleet, plan):
    task = {"Name": "t", "Driver": "docker", "Env": {"PASSWORD": "hunter2"}, "Resources": {"MemoryMB": 512}}
    done = plan(new_job={"spec": {"Job": {"ID": "api", "TaskGroups": [{"Name": "g", "Tasks": [task]}]}}})
    assert (done["state"], "hunter2" in str(done)) == ("done", False), done["summary"]


def test_the_closest_price_counts(fleet, api):
    def post(**price):
        return api("admin").post("/api/v1/prices/", price).status_code

    def prices_after(**price):
        assert post(**price) == 201
        return {host.monthly_price for host in snapshot_of(None).fleet.hosts}

    assert prices_after(node_class="small", monthly_price=1) == {None}
    assert prices_after(monthly_price=2) == {2}
    assert prices_after(environment="default", monthly_price=3) == {3}
    assert prices_after(node_class="big", monthly_price=4) == {4}
    assert prices_after(environment="default", node_class="big", monthly_price=0) == {0}
    assert post(monthly_price=-1) == post(monthly_price="NaN") == 400


def test_an_environment_has_a_balance_target(fleet, api, ask):
    url = f"/api/v1/environments/{fleet[0].environment_id}/balance/"
    for bad in ({"attribute": "rack"}, {"percent_by_value": {"a": 70, "b": 70}}):
        assert api("admin").put(url, bad).status_code == 400
    api("admin").put(url, {"attribute": "datacenter", "percent_by_value": {"a": 70, "b": 30}})
    ask(environment="default")
    run_plans()
    shares = Plan.objects.get().result.balance.shares
    assert [(each.target_percent, each.actual_percent) for each in shares] == [(70, 50), (30, 50)]


def test_a_forecast_with_no_history_says_so(fleet, api):
    forecasts = api("viewer").get(f"/api/v1/environments/{fleet[0].environment_id}/forecast/").json()["forecasts"]
    assert [(each["days"], "history" in each["summary"]) for each in forecasts] == 4 * [([], True)]


def test_a_workload_stays_in_its_environment_and_one_with_no_limit_takes_room(make_node):
    for name in ("qa", "production"):
        make_node(name, labels={"environment": name}).start("web", limit=None, using=300 * MIB)
    groups = {(each.job, each.pool, each.size.memory_mib) for each in snapshot_of(None).fleet.groups}
    assert groups == {("qa: web", "qa", 300), ("production: web", "production", 300)}


def test_a_plan_whose_worker_died_is_taken_over_but_not_for_ever(fleet, ask):
    ask()
    for attempts, seconds, state in [(1, 60, "running"), (1, -1, "done"), (running.MOST_ATTEMPTS, -1, "failed")]:
        until = timezone.now() + timedelta(seconds=seconds)
        Plan.objects.update(state="running", attempts=attempts, leased_until=until)
        run_plans()
        assert Plan.objects.get().state == state


def test_a_step_that_tells_of_no_progress_keeps_the_lease(fleet, ask, monkeypatch):
    renewed, update, main = threading.Event(), QuerySet.update, threading.current_thread()

    def watched(rows, **fields):
        """Another thread cannot see this test's transaction."""
        if threading.current_thread() is main:
            return update(rows, **fields)
        if fields["leased_until"] > timezone.now():
            renewed.set()
        return 1

    def slow_history(workloads):
        assert renewed.wait(30)

    ask()
    monkeypatch.setattr(QuerySet, "update", watched)
    monkeypatch.setattr(running, "LEASE", timedelta(seconds=0.4))
    monkeypatch.setattr(running, "usage_of", slow_history)
    run_plans()
    assert Plan.objects.get().state == "done"


def test_only_its_author_or_an_admin_deletes_a_plan(fleet, ask, api):
    url = f"/api/v1/plans/{ask().json()['id']}/"
    assert [api(role).delete(url).status_code for role in ("viewer", "approver", "requester")] == [403, 403, 204]
