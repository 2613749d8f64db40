import time
from datetime import timedelta

import pytest
from django.utils import timezone

from capacity.alerts.models import Alert
from capacity.fleet.models import Instance, Workload
from capacity.protocol import Event, Outcome, Sample, Values, Vitals
from capacity.units import DAY, GIB, MIB
from enforcement.agent.harm import harm, sustained
from enforcement.changes.models import Change, Step
from enforcement.changes.routes.live.holds import holds_of
from enforcement.changes.rules import set_brakes
from tests.enforcement.changes.steering import advanced, carried_out, watched
from tests.support.fake_node import ago, minutes
from tests.support.pipeline import advise_everything, give_history, steady_history


@pytest.fixture
def change(nodes, rollout):
    return carried_out(*nodes)


@pytest.fixture
def undo(api):
    return lambda change: api("approver").post(f"/api/v1/changes/{change.pk}/undo/")


def limits(nodes):
    return [each.task.limits.memory_limit_bytes for node in nodes for each in node.running.values()]


def alerts():
    return sorted(Alert.objects.filter(closed_at=None).values_list("kind", flat=True))


def next_minute():
    return ago(-60)


def test_it_is_watched_for_a_day_and_then_done(change):
    assert abs((change.watched_until - timezone.now()).total_seconds() - DAY) < 60
    assert watched().state == "watching"
    Change.objects.update(watched_until=timezone.now())
    assert watched().state == "done"


def test_a_kill_rolls_it_back_everywhere_whatever_holds_rollouts_back(nodes, rollout, change, cast):
    set_brakes(cast["admin"], {"frozen": True})
    nodes[1].send(rollout[1], minutes(next_minute(), 1, oom_kills=1))
    watched()
    change = carried_out(*nodes)
    assert (change.state, limits(nodes), alerts()) == ("rolled_back", 3 * [GIB], ["rolled_back"])
    assert "killed for lack of memory" in change.reason


def test_an_agent_that_undid_the_first_instance_spares_the_rest(nodes, rollout):
    nodes[0].obey()
    event = Event("e1", advanced().key, "undone", "It was killed.")
    nodes[0].report(events=[event, event])
    assert nodes[1].report().orders == []
    assert (carried_out(*nodes).state, limits(nodes)) == ("rolled_back", 3 * [GIB])


def test_a_node_cannot_speak_of_a_change_that_never_touched_it(change, make_node):
    stranger = make_node("stranger")
    reply = stranger.report(events=[Event("e1", change.key, "undone")])
    assert (advanced().is_rolling_back, reply.holds, reply.orders, reply.undos) == (False, [], [], [])


def test_a_shrink_that_hurt_is_not_advised_or_approved_again(node, ask, approve):
    workload = node.workload(node.start("web"))
    give_history(workload, steady_history(7))
    advised = workload.recommendation.hard_limit_bytes
    approve(ask(workload, advised))
    node.report(events=[Event("e1", carried_out(node).key, "undone", "It restarted 5 times.")])
    carried_out(node)
    advise_everything()
    workload.recommendation.refresh_from_db()
    assert workload.recommendation.hard_limit_bytes >= 1.25 * advised
    assert "taken back" in approve(ask(workload, advised)).json()["detail"]


@pytest.mark.parametrize(("before", "state"), [(0.0, "rolled_back"), (0.5, "watching")])
def test_throttling_is_compared_with_before(node, ask, approve, before, state):
    task = node.start("web")
    node.send(task, minutes(ago(600), 5, cpu_throttled_ratio=before))
    approve(ask(node.workload(task), GIB, cpu_limit_cores=0.6))
    carried_out(node)
    node.send(task, minutes(next_minute(), 2, cpu_throttled_ratio=0.5))
    watched()
    assert carried_out(node).state == state


def test_a_grow_is_not_blamed_for_a_kill(node, ask, approve):
    task = node.start("web")
    approve(ask(node.workload(task), 2 * GIB))
    carried_out(node)
    node.send(task, minutes(next_minute(), 1, oom_kills=1))
    assert not watched().is_rolling_back


def test_one_click_undoes_it_and_blames_no_numbers(nodes, change, undo):
    assert [undo(change).status_code for _ in range(2)] == [200, 409]
    assert (carried_out(*nodes).state, limits(nodes), alerts()) == ("rolled_back", 3 * [GIB], [])
    assert (change.workload.setbacks.count(), nodes[0].report().holds) == (0, [])


def test_harm_that_is_told_after_a_person_undid_it_is_still_remembered_once(nodes, change, undo):
    undo(change)
    for node in nodes:
        node.report(events=[Event("e1", change.key, "undone", "It was killed.")])
    assert change.workload.setbacks.get().harmful == 512 * MIB


def test_a_rollback_that_fails_alerts_and_can_be_tried_again(nodes, change, undo):
    undo(change)
    advanced()
    nodes[0].report(outcomes=[Outcome(nodes[0].report().undos[0].id, "failed", "Docker is down.")])
    assert (carried_out(*nodes).state, alerts()) == ("rollback_failed", ["rollback_failed"])
    undo(change)
    assert (carried_out(*nodes).state, limits(nodes), alerts()) == ("rolled_back", 3 * [GIB], [])


def test_an_agent_whose_own_retry_works_mends_a_failed_rollback(nodes, change):
    nodes[0].report(events=[Event("e1", change.key, "undo_failed", "It was killed. Docker is slow.")])
    advanced()
    nodes[0].report(outcomes=[Outcome(nodes[0].report().undos[0].id, "failed", "Docker is slow.")])
    assert carried_out(*nodes).state == "rollback_failed"
    nodes[0].report(events=[Event("e2", change.key, "undone", "It was killed.")])
    assert (carried_out(*nodes).state, alerts()) == ("rolled_back", ["rolled_back"])


def test_a_node_that_was_away_still_gets_its_undo(nodes, change, undo):
    undo(change)
    carried_out(*nodes[1:])
    Step.objects.update(ordered_at=timezone.now() - timedelta(hours=1))
    assert advanced().state == "rollback_failed"
    assert (nodes[0].obey(), limits(nodes)) == (1, 3 * [GIB])


def test_the_kernel_and_not_the_agent_says_whether_it_is_undone(nodes, change, undo):
    nodes[2].written.clear()
    undo(change)
    carried_out(*nodes)
    Step.objects.update(answered_at=timezone.now() - timedelta(minutes=1))
    assert advanced().reason.endswith("still holds the new numbers on n2.")


def test_a_newer_change_takes_over_and_its_undo_brings_the_older_back(nodes, change, ask, approve, undo):
    approve(ask(change.workload, 400 * MIB))
    newer = carried_out(*nodes)
    [hold] = nodes[0].report().holds
    assert (Change.objects.get(pk=change.pk).state, undo(change).status_code) == ("done", 409)
    assert (hold.values, hold.replaced) == (Values(400 * MIB), (Values(512 * MIB), Values(GIB)))
    undo(newer)
    carried_out(*nodes)
    assert (limits(nodes), nodes[0].report().holds[0].values) == (3 * [512 * MIB], Values(512 * MIB))


def test_a_change_of_another_resource_leaves_it_held_and_watched(nodes, change, ask, approve):
    approve(ask(change.workload, 512 * MIB, cpu_weight=200))
    carried_out(*nodes)
    assert [hold.values for hold in nodes[0].report().holds] == [Values(512 * MIB), Values(cpu_weight=200)]
    assert Change.objects.get(pk=change.pk).state == "watching"


@pytest.mark.parametrize(("kind", "holds"), [("systemd", 1), ("nomad", 0)])
def test_a_hold_outlasts_a_stopped_unit_but_not_an_allocation(nodes, change, kind, holds):
    Workload.objects.update(kind=kind)
    assert len(holds_of(nodes[0].row, {change.workload_id})) == 1
    Instance.objects.update(ended_at=timezone.now() - timedelta(hours=1))
    assert len(holds_of(nodes[0].row, {change.workload_id})) == holds


def test_a_fight_alerts_and_ends_the_hold(nodes, change):
    nodes[0].report(events=[Event("e1", change.key, "fight", "Another writer keeps setting 2,048 MiB.")])
    assert (alerts(), nodes[1].report().holds) == (["fight"], [])


def test_a_startup_aware_change_holds_a_boost_for_the_learned_startup(node, ask, approve):
    workload = node.workload(node.start("web"))
    give_history(workload, steady_history(7))
    workload.recommendation.startup = {"seconds": 90, "cpu_cores": 2.0, "memory_bytes": 600 * MIB}
    workload.recommendation.save()
    approve(ask(workload, GIB, cpu_limit_cores=1, startup_aware=True))
    carried_out(node)
    [hold] = node.report().holds
    assert (hold.values, hold.boost.seconds) == (Values(cpu_limit_cores=1), 90)
    assert (hold.boost.values, hold.watch.until > time.time()) == (Values(None, 608 * MIB, 400, 2.5), True)


@pytest.mark.parametrize(
    ("before", "after", "is_harm"),
    [
        (Vitals(DAY), Vitals(600, restarts=3), False),
        (Vitals(DAY), Vitals(600, restarts=4), True),
        (Vitals(DAY, restarts=1440), Vitals(600, restarts=12), False),
        (Vitals(DAY), Vitals(600, memory_pressure_ratio=0.15), True),
        (Vitals(DAY, cpu_pressure_ratio=0.6), Vitals(600, cpu_pressure_ratio=0.7), False),
        (Vitals(DAY, cpu_pressure_ratio=0.6), Vitals(600, cpu_pressure_ratio=0.95), True),
    ],
)
def test_harm_is_a_clear_turn_for_the_worse(before, after, is_harm):
    assert bool(harm(before, after, lowers_memory=True, lowers_cpu=True, instance_count=3)) == is_harm


def test_a_short_burst_is_not_sustained():
    ratios = [0.1] * 6 + [0.9] * 5 + [0.3] + [0.0]
    samples = [Sample(10 * index, 10, cpu_throttled_ratio=ratio) for index, ratio in enumerate(ratios)]
    assert sustained(samples, "cpu_throttled_ratio") == 0.3
