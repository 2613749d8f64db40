"""What happens when people, rules, nodes and other changes move under a change."""

from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from capacity.accounts import people
from capacity.alerts.models import Alert
from capacity.protocol import Event, Values
from capacity.recommendations.setbacks import remember_setback
from capacity.units import GIB, MIB
from enforcement.changes import checks, offers, undoing
from enforcement.changes.models import Change, Step
from enforcement.changes.rules import set_brakes
from enforcement.changes.tasks import advance_changes, review_changes
from tests.enforcement.changes.steering import advanced, carried_out, closed_window, watched
from tests.support.fake_node import ago, minutes
from tests.support.pipeline import give_history, steady_history


@pytest.fixture
def task(node):
    return node.start("web")


@pytest.fixture
def workload(node, task):
    return node.workload(task)


def states():
    return list(Change.objects.order_by("id").values_list("state", flat=True))


@pytest.mark.parametrize("facts", [{"role": "viewer", "is_active": True}, {"role": "approver", "is_active": False}])
def test_an_approval_ends_with_its_approvers_role(node, workload, ask, approve, cast, facts):
    change = ask(workload, 2 * GIB)
    approve(change)
    people.update_user(cast["admin"], cast["approver"], **facts)
    assert (carried_out(node).state, Change.objects.get().decider) == ("pending", None)
    assert approve(change, "admin").json()["approvers"] == ["the-admin"]
    assert carried_out(node).state == "watching"


def test_a_first_approval_does_too(workload, ask, approve, cast, set_rules):
    set_rules(approvers_needed=2)
    approve(change := ask(workload, 2 * GIB))
    people.update_user(cast["admin"], cast["approver"], role="viewer", is_active=True)
    assert approve(change, "admin").json()["state"] == "pending"


def test_a_self_approval_ends_with_the_rule_that_allowed_it(node, workload, ask, approve, set_rules):
    set_rules(self_approval=True)
    approve(ask(workload, 2 * GIB, "approver"))
    set_rules(self_approval=False)
    assert carried_out(node).state == "pending"


def test_an_automatic_approval_ends_with_its_bounds(node, workload, ask, set_rules):
    give_history(workload, steady_history(7))
    set_rules(automatic=True)
    ask(workload, 1500 * MIB)
    review_changes()
    set_rules(automatic_grow_percent=10)
    assert carried_out(node).state == "pending"


def test_requests_cannot_creep_past_the_automatic_bounds(node, workload, ask, set_rules):
    give_history(workload, steady_history(7))
    set_rules(automatic=True)
    for limit in (1500, 2200):
        ask(workload, limit * MIB)
        review_changes()
        carried_out(node)
    assert states() == ["watching", "pending"]


def test_asking_again_does_not_get_past_a_rejection(workload, ask, api, set_rules):
    give_history(workload, steady_history(7))
    api("approver").post(f"/api/v1/changes/{ask(workload, 900 * MIB).json()['id']}/reject/", {"reason": "No."})
    set_rules(automatic=True)
    ask(workload, 900 * MIB)
    review_changes()
    assert states() == ["rejected", "pending"]


def test_each_setter_of_a_bound_wrote_the_advice(node, task, workload, ask, approve, api):
    node.set_limits(task.key, cpu_limit_cores=1)
    node.report()
    give_history(workload, steady_history(7))
    api("admin").patch(f"/api/v1/workloads/{workload.pk}/settings/", {"memory_floor_bytes": 8 * GIB})
    api("approver").patch(f"/api/v1/workloads/{workload.pk}/settings/", {"cpu_floor_cores": 6})
    workload = node.workload(task)
    workload.recommendation.cpu_limit_cores = 6
    workload.recommendation.save()
    assert offers.acceptable_advice(workload, "live") == {"memory_max_bytes": 8 * GIB, "cpu_limit_cores": 6}
    change = ask(workload, 8 * GIB, cpu_limit_cores=6)
    assert [approve(change, role).status_code for role in ("approver", "admin")] == [403, 403]


def test_a_limit_that_hurt_is_barred_under_either_name(workload, ask, approve):
    remember_setback(workload, "memory_bytes", 512 * MIB, GIB, "It was killed.")
    assert "taken back" in approve(ask(workload, 512 * MIB)).json()["detail"]


def test_a_rollout_that_waits_for_its_window_gives_up_its_turn(
    nodes, rollout, make_node, ask, approve, cast, set_rules
):
    set_brakes(cast["admin"], {"concurrent_rollouts": 1})
    set_rules(windows=closed_window())
    carried_out(*nodes)
    other = make_node("qa1", labels={"environment": "qa"})
    approve(ask(other.workload(other.start("db")), 2 * GIB))
    assert advanced().state == "applying"
    set_rules(windows="")
    carried_out(*nodes)
    assert (states(), Step.objects.count()) == (["applying", "applying"], 2)
    carried_out(other)
    carried_out(*nodes)
    assert states() == ["watching", "watching"]


@pytest.mark.parametrize("brake", ["freeze", "cap", "window"])
def test_changes_that_wait_cost_a_sweep_nothing_each(
    node, ask, approve, cast, set_rules, brake, django_assert_max_num_queries
):
    set_brakes(cast["admin"], {"frozen": brake == "freeze", "concurrent_rollouts": 1})
    set_rules(windows=closed_window() if brake == "window" else "")
    for number in range(12):
        approve(ask(node.workload(node.start(f"w{number}")), 2 * GIB))
    assert advanced().reason
    with django_assert_max_num_queries(18):
        advance_changes()


def test_history_is_read_outside_any_transaction(node, workload, ask, approve, monkeypatch):
    approve(ask(workload, 512 * MIB))
    depths = []
    monkeypatch.setattr(checks, "shrink_concerns", lambda *_: depths.append(len(connection.atomic_blocks)) or [])
    assert (carried_out(node).state, depths) == ("watching", [len(connection.atomic_blocks)])


def test_nothing_is_written_while_an_earlier_change_is_rolled_back(node, workload, ask, approve, cast):
    approve(ask(workload, 2 * GIB))
    older = carried_out(node)
    approve(ask(workload, 3 * GIB))
    Change.objects.filter(state="approved").update(state="applying")
    undoing.undo(cast["approver"], older)
    advanced()
    assert node.report().orders == []


def test_a_change_is_watched_until_its_own_numbers_are_replaced(node, task, workload, ask, approve):
    for more in ({}, {"memory_protected_bytes": 100 * MIB}):
        approve(ask(workload, 512 * MIB, **more))
        carried_out(node)
    node.send(task, minutes(ago(-60), 1, oom_kills=1))
    watched()
    carried_out(node)
    assert states() == ["rolled_back", "watching"]


def test_it_is_not_blamed_for_a_number_that_a_newer_one_set(node, task, workload, ask, approve):
    for cores in (2, 0.6):
        approve(ask(workload, 512 * MIB, cpu_limit_cores=cores))
        carried_out(node)
    node.send(task, minutes(ago(-60), 2, cpu_throttled_ratio=0.9))
    for _ in range(2):
        watched()
        carried_out(node)
    assert states() == ["watching", "rolled_back"]
    assert list(workload.setbacks.values_list("harmful", flat=True)) == [0.6]


def test_it_is_not_blamed_for_what_a_deploy_put_in_its_place(node, task, workload, ask, approve):
    approve(ask(workload, 512 * MIB))
    change = carried_out(node)
    node.set_limit(task.key, 200 * MIB)
    node.report(events=[Event("e1", change.key, "declined", "An instance started with 200 MiB.")])
    node.send(task, minutes(ago(-60), 1, oom_kills=1))
    assert (watched().state, workload.setbacks.count()) == ("done", 0)


def test_the_older_numbers_are_held_until_a_newer_rollout_is_through(nodes, rollout, ask, approve):
    approve(ask(carried_out(*nodes).workload, 400 * MIB))
    advanced()
    assert [hold.values for hold in nodes[2].report().holds] == [Values(512 * MIB)]


def test_a_rollback_is_complete_once_the_last_node_has_returned(nodes, rollout, cast):
    undoing.undo(cast["approver"], carried_out(*nodes))
    carried_out(*nodes[1:])
    Step.objects.update(ordered_at=timezone.now() - timedelta(hours=1))
    assert advanced().state == "rollback_failed"
    assert (carried_out(*nodes).state, Alert.objects.filter(closed_at=None).count()) == ("rolled_back", 0)


def test_a_boost_is_not_taken_for_the_current_value(node, workload, ask, approve):
    approve(ask(workload, GIB, cpu_limit_cores=1, startup_seconds=600, startup_cpu_limit_cores=3))
    carried_out(node)
    ask(workload, GIB, cpu_limit_cores=2)
    young = node.start("web", started_at=ago(60))
    node.running[young.key].task = replace(young, limits=replace(young.limits, cpu_limit_cores=3))
    node.report()
    review_changes()
    assert states() == ["watching", "pending"]


def test_a_rollout_that_release_0_1_began_is_finished(nodes, rollout):
    nodes[0].obey()
    Change.objects.update(ledger={}, vitals_before={}, watch_due_at=None)
    assert carried_out(*nodes).state == "watching"
