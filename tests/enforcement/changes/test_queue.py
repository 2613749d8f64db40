"""The review queue and selections, through the API."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from capacity.accounts.models import AuditEvent
from capacity.recommendations.models import Recommendation, WorkloadSettings
from capacity.recommendations.tuning import configure_workload
from capacity.units import GIB, MIB
from enforcement.changes.models import Change
from enforcement.changes.requesting import edit, request_change
from tests.enforcement.changes.advised import UNREACHABLE_NOMAD, limit, live_workload, nomad_workload


@pytest.fixture(autouse=True)
def with_nomad(settings):
    settings.NOMAD = UNREACHABLE_NOMAD


@pytest.fixture
def queue(api):
    client = api("viewer")
    return lambda **filters: client.get("/api/v1/queue/", filters).json()["results"]


@pytest.fixture
def act(api):
    def post(action, entries, role="approver", **more):
        body = {"items": [entry["item"] for entry in entries], **more}
        response = api(role).post(f"/api/v1/queue/{action}/", body)
        assert response.status_code == 200, response.json()
        return [(result["ok"], result["message"]) for result in response.json()["results"]]

    return post


def names(entries):
    return [entry["workload_name"] for entry in entries]


def test_risk_comes_first_and_then_what_each_entry_itself_would_free(cast, node, queue):
    live_workload(node, "small", limit=512 * MIB)
    live_workload(node, "large", limit=4 * GIB)
    live_workload(node, "short", limit=101 * MIB)
    request_change(cast["requester"], live_workload(node, "timid", limit=8 * GIB), "live", limit(7 * 1024))
    configure_workload(cast["approver"], live_workload(node, "excluded"), {"excluded": True})
    node.start("learning")
    assert names(queue()) == ["short", "large", "timid", "small"]
    assert [names(queue(show=shown)) for shown in ("risks", "changes")] == [["short"], ["timid"]]
    assert names(queue(show="advice", search="L")) == ["large", "small"]
    assert queue(environment="elsewhere") == []


def test_an_entry_states_its_effect(node, queue):
    nomad_workload("shop"), live_workload(node, "web", instances=2)
    job, live = queue()
    [line] = live["lines"]
    assert (line["current"], line["total_difference"]) == ([GIB], 2 * (line["proposed"] - GIB))
    assert line["percent"] == round(100 * (line["proposed"] / GIB - 1), 1)
    assert (live["disruption"]["code"], live["frees_capacity"]) == ("none", False)
    assert (job["disruption"]["code"], job["frees_capacity"]) == ("rolling", True)
    assert job["lines"][0]["words"]["in_mhz"].startswith("4,000 MHz → ")


def test_the_queue_takes_the_same_queries_for_any_fleet(cast, node, api):
    client, counts = api("viewer"), []
    for number in range(3):
        live_workload(node, f"web-{number}"), nomad_workload(f"job-{number}")
        request_change(cast["requester"], nomad_workload(f"asked-{number}"), "job", {"memory_bytes": GIB})
        with CaptureQueriesContext(connection) as queries:
            assert client.get("/api/v1/queue/").json()["count"] == 3 * (number + 1)
        counts.append(len(queries))
    assert counts[1] == counts[2] <= 8


def test_a_selection_is_previewed_and_downtime_and_blocked_entries_stay_out(node, make_node, queue, act):
    nomad_workload("rolling"), nomad_workload("single", count=1), live_workload(node, "web")
    live_workload(make_node("observer", enforcing=False), "blocked", limit=512 * MIB)
    entries = queue()
    preview = act("accept", entries, preview=True)
    assert not Change.objects.exists()
    results = act("accept", entries)
    assert [ok for ok, _ in results] == [ok for ok, _ in preview] == [True, False, True, False]
    assert "takes the service down" in results[1][1]
    assert "only observing" in results[3][1]
    assert set(Change.objects.values_list("state", "author")) == {("approved", None)}
    assert names(queue()) == ["default/single/web/app", "blocked"]
    assert act("request", queue()[:1], "requester") == [(True, "Requested.")]
    assert "takes the service down" in act("approve", queue()[:1])[0][1]


def test_cpu_and_memory_are_accepted_apart(node, queue, act):
    nomad_workload("shop"), live_workload(node, "uncapped")
    results = act("request", queue(), only="cpu")
    assert results == [(True, "Requested."), (False, "No advice for its CPU can be accepted now.")]
    assert (list(Change.objects.get().numbers), Change.objects.get().author) == (["cpu_cores"], None)
    assert "more than memory" in act("approve", queue(show="changes"), only="memory")[0][1]


def test_nothing_is_approved_that_moved_after_it_was_seen(cast, node, queue, act):
    advised = live_workload(node, "advised")
    change = request_change(cast["requester"], live_workload(node, "asked"), "live", limit(512))
    seen = queue()
    Recommendation.objects.filter(workload=advised).update(memory_bytes=300 * MIB)
    edit(cast["requester"], change, limit(400), as_approver=False)
    (first, why_first), (second, why_second) = act("accept", seen)
    assert (first, second, Change.objects.get().state) == (False, False, "pending")
    assert "advice has changed" in why_first
    assert "edited since" in why_second
    assert not act("approve", [{"item": {"change": change.pk}}])[0][0]


def test_two_approvers_each_act_on_the_selection(node, queue, act, set_rules):
    live_workload(node, "web"), set_rules(approvers_needed=2)
    assert "wait for a second" in act("accept", queue(), preview=True)[0][1]
    assert "waits for a second" in act("accept", queue())[0][1]
    assert not act("approve", queue())[0][0]
    assert act("approve", queue(), "admin") == [(True, "Approved.")]


def test_dismissed_advice_stays_out_for_its_time_even_where_it_would_grow(cast, node, queue, act):
    live_workload(node, "short", limit=101 * MIB)
    request_change(cast["admin"], live_workload(node, "asked"), "live", limit(512))
    assert [ok for ok, _ in act("reject", queue(), "requester", reason="no")] == [False, False]
    assert [ok for ok, _ in act("reject", queue(), reason="rewrite due", days=7)] == [True, True]
    assert queue(search="short") == []
    assert AuditEvent.objects.get(action="advice.dismissed").details["reason"] == "rewrite due"
    assert (WorkloadSettings.objects.get().snoozed_until - timezone.now()).days == 6
    WorkloadSettings.objects.update(snoozed_until=timezone.now() - timedelta(seconds=1))
    assert names(queue(search="short")) == ["short"]


@pytest.mark.parametrize(
    ("action", "body", "why"),
    [
        ("accept", {"items": [{"workload": 1}]}, "numbers that you saw"),
        ("accept", {"items": [{"workload": 1, "change": 1}]}, "Give a change"),
        ("accept", {"items": [{"workload": 1, "numbers": {"disk": 1}}]}, "No number is called disk"),
        ("approve", {"items": [{"change": 1}] * 101}, "no more than 100"),
        ("reject", {"items": [{"change": 1}]}, "Say why"),
    ],
)
def test_a_bad_selection_is_explained(api, action, body, why):
    response = api("approver").post(f"/api/v1/queue/{action}/", body)
    assert response.status_code == 400
    assert why in response.text
