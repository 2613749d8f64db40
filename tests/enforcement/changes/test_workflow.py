from datetime import timedelta

import pytest
from django.utils import timezone

from capacity.accounts import audit, people
from capacity.errors import ConflictError
from capacity.fleet.models import Workload
from capacity.protocol import Batch, Track
from capacity.units import DAY, GIB, MIB
from enforcement.changes import deciding, offers
from enforcement.changes.models import Change
from enforcement.changes.tasks import advance_changes, review_changes
from tests.support.fake_node import ago, minutes
from tests.support.pipeline import advise_everything, give_history, steady_history


@pytest.fixture
def task(node):
    return node.start("apps/web")


@pytest.fixture
def workload(node, task):
    return node.workload(task)


def test_nobody_approves_their_own_numbers(workload, ask, approve):
    change = ask(workload, 512 * MIB, "approver")
    refusal = approve(change)
    assert refusal.status_code == 403
    assert "another person" in refusal.json()["detail"]
    assert approve(change, "admin").json()["state"] == "approved"


def test_single_operator_mode_allows_it_and_the_log_says_so(workload, ask, approve, cast):
    people.set_single_operator(cast["admin"], True)
    assert approve(ask(workload, 512 * MIB, "approver")).status_code == 200
    assert audit.events_of(Change.objects.get()).first().details == {"self_approved": True}


@pytest.mark.parametrize(("days", "edit", "status"), [(7, 0, 200), (7, MIB, 403), (2, 0, 403)])
def test_one_approver_can_accept_advice_that_is_ready_and_unedited(workload, ask, approve, days, edit, status):
    give_history(workload, steady_history(days))
    change = ask(workload, workload.recommendation.hard_limit_bytes + edit, "approver")
    assert approve(change).status_code == status


def test_one_change_is_open_per_workload(workload, ask):
    first = ask(workload, 512 * MIB).json()["id"]
    second = ask(workload, 600 * MIB)
    assert second.status_code == 409
    assert f"change {first}" in second.json()["detail"]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"limit": 512}, "1 MiB"),
        ({"limit": -GIB}, "1 MiB"),
        ({"limit": 2**70}, "1 MiB"),
        ({"limit": GIB}, "already"),
        ({"limit": 2 * GIB, "memory_bytes": GIB}, "cannot set memory_bytes"),
        ({"limit": 2 * GIB, "memory_protected_bytes": 3 * GIB}, "above the limit"),
        ({"limit": 2 * GIB, "cpu_weight": 10_001}, "CPU weight"),
        ({"limit": 2 * GIB, "cpu_limit_cores": "NaN"}, "cores"),
        ({"limit": 2 * GIB, "startup_cpu_weight": 400}, "startup_seconds"),
        ({"limit": 2 * GIB, "startup_aware": True}, "No startup"),
        ({"limit": 2 * GIB, "cpuset": "2-3"}, "cpuset"),
        ({"limit": 2 * GIB, "route": "job"}, "Nomad"),
    ],
)
def test_a_bad_request_names_its_cause(workload, ask, body, named):
    response = ask(workload, **body)
    assert response.status_code == 400
    assert named in response.text
    assert not Change.objects.exists()


@pytest.mark.parametrize(("kind", "status"), [("systemd", 201), ("container", 201), ("process", 400)])
def test_whatever_has_a_cgroup_can_be_changed(node, ask, kind, status):
    assert ask(node.workload(node.start("web", kind=kind)), 2 * GIB).status_code == status


def test_a_requester_withdraws_only_their_own_and_a_rejection_is_final(workload, ask, approve, api):
    def reject(change, role, reason="not now"):
        return api(role).post(f"/api/v1/changes/{change.json()['id']}/reject/", {"reason": reason}).status_code

    theirs = ask(workload, 512 * MIB, "admin")
    assert (reject(theirs, "requester"), reject(theirs, "approver", " "), reject(theirs, "approver")) == (403, 400, 200)
    assert approve(theirs).status_code == 409
    assert reject(ask(workload, 512 * MIB), "requester") == 200


def test_of_two_who_decide_together_one_wins(workload, ask, cast):
    ask(workload, 512 * MIB)
    one, other = Change.objects.get(), Change.objects.get()
    deciding.reject(cast["admin"], one, "no", as_approver=True)
    with pytest.raises(ConflictError):
        deciding.approve(cast["approver"], other)
    assert Change.objects.get().state == "rejected"


def test_a_change_goes_stale_when_the_limit_moves(node, task, workload, ask, approve):
    change = ask(workload, 2 * GIB)
    node.set_limit(task.key, 4 * GIB)
    node.report()
    assert approve(change).status_code == 409
    assert Change.objects.get().state == "stale"


def test_expiry_never_approves(node, workload, ask):
    ask(workload, 512 * MIB)
    Change.objects.update(created_at=timezone.now() - timedelta(days=8))
    review_changes()
    assert (Change.objects.get().state, node.report().orders) == ("expired", [])


def test_an_approval_stands_with_the_broker_down(workload, ask, approve, django_capture_on_commit_callbacks, caplog):
    with django_capture_on_commit_callbacks(execute=True):
        assert approve(ask(workload, 512 * MIB)).json()["state"] == "approved"
    assert "waits for the broker" in caplog.text


def test_growth_for_one_replica_is_a_shrink_for_another(node, ask, approve):
    tight, _ = node.start("api", limit=110 * MIB), node.start("api", limit=4 * GIB)
    node.send(tight, minutes(ago(120), 1, oom_kills=1))
    advise_everything()
    workload = node.workload(tight)
    change = ask(workload, workload.recommendation.hard_limit_bytes, "approver")
    assert "110 MiB, 4,096 MiB" in change.json()["concerns"][0]["message"]
    assert approve(change).status_code == 403


def test_a_change_goes_stale_when_any_replica_is_raised(node, task, workload, ask, approve):
    node.start("apps/web")
    approve(ask(workload, 512 * MIB))
    node.set_limit(task.key, 8 * GIB)
    node.report()
    advance_changes()
    assert (Change.objects.get().state, node.obey()) == ("stale", 0)


def test_accepted_advice_goes_stale_when_the_advice_rises(node, task, workload, ask, approve):
    give_history(workload, steady_history(7))
    advised = workload.recommendation.hard_limit_bytes
    change = ask(workload, advised, "approver")
    node.send(task, minutes(ago(120), 1, memory=advised - 8 * MIB))
    advise_everything()
    assert "no longer advises" in approve(change).json()["detail"]


def test_history_that_ended_long_ago_is_no_ground_for_a_shrink(workload):
    give_history(workload, steady_history(20, ended_ago=300 * DAY))
    assert (workload.recommendation.maturity, offers.acceptable_advice(workload, "live")) == ("waiting", {})


@pytest.mark.parametrize(
    "body", ['{"workload": 1e400}', '{"\\ud800": 1}', "[" * 99999, "[]", '{"workload": 1.5}'], ids=len
)
def test_a_body_that_is_no_request_is_a_400(api, body):
    assert api("requester").post("/api/v1/changes/", body, content_type="application/json").status_code == 400


def test_an_absurd_id_is_a_400(api, ask):
    assert api("viewer").get(f"/api/v1/changes/?workload={10**30}").status_code == 400
    assert ask(Workload(pk=10**30), GIB).status_code == 400


@pytest.mark.parametrize(("days", "override", "status"), [(5, "", 403), (5, "It is a test system.", 200), (7, "", 200)])
def test_advice_to_shrink_is_approved_only_after_six_days(workload, ask, approve, days, override, status):
    give_history(workload, steady_history(days))
    assert approve(ask(workload, workload.recommendation.hard_limit_bytes, override=override)).status_code == status


@pytest.mark.parametrize(
    ("lifetime_peak", "limit", "override", "state"),
    [
        (None, 512, "", "pending"),
        (None, 512, "It starts small.", "applying"),
        (None, 2048, "", "applying"),
        (700 * MIB, 512, "", "refused"),
        (700 * MIB, 700, "", "applying"),
    ],
)
def test_an_unseen_start_is_bounded_by_the_kernel_or_by_an_override(
    node, ask, approve, lifetime_peak, limit, override, state
):
    node.measures_starts = False
    task = node.start("old", started_at=ago(200 * DAY))
    node.report(Batch("k", [Track(task, minutes(ago(120), 2), lifetime_peak)]))
    approve(ask(node.workload(task), limit * MIB, override=override))
    advance_changes()
    assert Change.objects.get().state == state


def test_a_shrink_waits_for_the_first_samples(node, ask, approve):
    node.measures_starts = False
    task = node.start("new")
    approve(ask(node.workload(task), 512 * MIB))
    advance_changes()
    assert node.obey() == 0
    node.send(task, minutes(task.started_at, 1))
    advance_changes()
    assert node.obey() == 1


def test_advice_under_a_bound_is_written_by_whoever_set_it(workload, ask, approve, api):
    give_history(workload, steady_history(7))
    api("approver").patch(f"/api/v1/workloads/{workload.pk}/settings/", {"memory_floor_bytes": 8 * GIB})
    change = ask(workload, 8 * GIB)
    assert (change.json()["author"], approve(change).status_code) == ("the-approver", 403)


def test_provisional_advice_cannot_be_undercut(workload, ask, approve):
    give_history(workload, steady_history(2))
    assert approve(ask(workload, workload.recommendation.hard_limit_bytes - 8 * MIB)).status_code == 403


def test_a_ceiling_stays_its_setters_and_advice_under_it_still_goes_stale(workload, ask, api):
    def configure(role, **values):
        api(role).patch(f"/api/v1/workloads/{workload.pk}/settings/", values)

    give_history(workload, steady_history(7))
    configure("approver", memory_ceiling_bytes=108 * MIB)
    configure("admin", memory_floor_bytes=10 * MIB)
    assert ask(workload, 108 * MIB).json()["author"] == "the-approver"
    configure("admin", memory_ceiling_bytes=None)
    review_changes()
    assert Change.objects.get().state == "stale"
