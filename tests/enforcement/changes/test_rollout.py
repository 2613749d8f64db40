from datetime import timedelta

import pytest
from django.utils import timezone

from capacity.accounts import audit
from capacity.protocol import Limits, Outcome
from capacity.units import GIB, MIB
from enforcement.changes.models import Step
from tests.enforcement.changes.steering import advanced
from tests.support.fake_node import ago, minutes


def test_nothing_is_ordered_before_approval_but_the_node_stays_attentive(node, make_node, ask):
    ask(node.workload(node.start("api")), 512 * MIB)
    advanced()
    reply = node.report()
    assert (reply.orders, reply.report_seconds, make_node("other").report().report_seconds) == ([], 2, 60)


def test_one_instance_goes_first_and_all_of_it_is_logged(nodes, rollout):
    assert [node.obey() for node in nodes] == [1, 0, 0]
    advanced()
    assert [node.obey() for node in nodes] == [0, 1, 1]
    change = advanced()
    assert (change.state, change.workload.memory_limit_bytes) == ("watching", 512 * MIB)
    assert [(event.actor, event.action) for event in audit.events_of(change).reverse()] == [
        ("the-requester", "change.requested"),
        ("the-approver", "change.approved"),
        (audit.TRIMTAB, "change.applying"),
        *((f"node n{number}", "step.applied") for number in range(3)),
        (audit.TRIMTAB, "change.watching"),
    ]


def test_a_refusal_by_the_first_spares_the_rest(nodes, rollout):
    [order] = nodes[0].report().orders
    nodes[0].report(outcomes=[Outcome(order.id, "refused", "It holds 600 MiB.")])
    change = advanced()
    assert (change.state, change.reason) == ("refused", "n0: It holds 600 MiB.")
    assert [node.obey() for node in nodes] == [0, 0, 0]


def test_a_later_refusal_says_what_was_changed(nodes, rollout):
    nodes[0].obey()
    advanced()
    nodes[1].obey()
    nodes[2].report(outcomes=[Outcome(nodes[2].report().orders[0].id, "refused", "No.")])
    change = advanced()
    assert (change.state, change.reason) == (
        "failed",
        "n2: No. The new numbers stay on 2 instances unless it is undone.",
    )


def test_an_instance_that_ends_is_skipped(nodes, rollout):
    [order] = nodes[0].report().orders
    nodes[0].stop(rollout[0])
    nodes[0].report(outcomes=[Outcome(order.id, "refused", "It has ended.")])
    for node in nodes[1:]:
        advanced()
        assert node.obey() == 1
    assert advanced().state == "watching"


def test_a_node_cannot_answer_for_another(nodes, rollout):
    nodes[1].report(outcomes=[Outcome(Step.objects.get().order_id, "applied")])
    assert Step.objects.get().state == "ordered"


def test_a_silent_node_fails_the_change_and_its_order_is_withdrawn(nodes, rollout):
    Step.objects.update(ordered_at=timezone.now() - timedelta(minutes=6))
    assert nodes[0].report().orders == []
    assert advanced().state == "failed"
    nodes[0].report(
        outcomes=[Outcome(Step.objects.get().order_id, "applied", "", Limits(), Limits(memory_limit_bytes=512 * MIB))]
    )
    assert Step.objects.get().memory_read_back_bytes == 512 * MIB


def test_use_that_rose_after_approval_refuses_it(node, ask, approve):
    task = node.start("api", limit=4 * GIB, using=1950 * MIB)
    approve(ask(node.workload(task), 2300 * MIB))
    node.running[task.key].memory_bytes = 2750 * MIB
    node.report()
    change = advanced()
    assert (change.state, node.obey()) == ("refused", 0)
    assert "2,750 MiB" in change.reason


@pytest.mark.parametrize(("override", "state"), [("", "refused"), ("The warm-up is gone.", "applying")])
def test_a_limit_below_the_startup_peak_needs_a_written_override(node, ask, approve, override, state):
    task = node.start("api")
    node.send(task, minutes(ago(120), 1, memory=700 * MIB))
    change = ask(node.workload(task), 512 * MIB, override=override)
    assert "700 MiB" in change.json()["concerns"][0]["message"]
    approve(change)
    assert advanced().state == state


@pytest.mark.parametrize(
    ("facts", "named"),
    [
        ({"enforcing": False}, "--enforce"),
        ({"memory_bytes": GIB}, "smaller than 2,048 MiB"),
        ({"memory_used_bytes": 32 * GIB - 900 * MIB}, "900 MiB free"),
        ({"order_format": 1}, "another release"),
    ],
)
def test_no_override_gets_past_a_node_that_cannot_take_it(make_node, ask, approve, facts, named):
    node = make_node("n1", **facts)
    approve(ask(node.workload(node.start("api")), 2 * GIB, override="please"))
    change = advanced()
    assert (change.state, node.obey()) == ("refused", 0)
    assert named in change.reason


@pytest.mark.parametrize("seen", [100, 520])
def test_an_override_does_not_cover_a_peak_that_came_later(node, ask, approve, seen):
    task = node.start("api", limit=4 * GIB)
    node.send(task, minutes(ago(180), 1, memory=seen * MIB))
    approve(ask(node.workload(task), 512 * MIB, override="It was a fluke."))
    node.send(task, minutes(ago(120), 1, memory=3 * GIB))
    assert (advanced().state, node.obey()) == ("refused", 0)


def test_a_limit_below_one_that_killed_is_refused(node, ask, approve):
    task = node.start("api")
    node.send(task, minutes(ago(180), 1, oom_kills=1))
    approve(ask(node.workload(task), 512 * MIB))
    assert "the 1,024 MiB at which it was killed" in advanced().reason


def test_a_replica_that_is_raised_during_the_rollout_stops_it(nodes, rollout):
    nodes[0].obey()
    nodes[1].set_limit(rollout[1].key, 8 * GIB)
    nodes[1].report()
    assert (advanced().state, nodes[1].obey()) == ("failed", 0)


def test_waves_grow_and_a_shrink_pauses_between_them(node, ask, approve, set_rules):
    tasks = [node.start("api") for _ in range(20)]
    set_rules(wave_seconds=30)
    approve(ask(node.workload(tasks[0]), 512 * MIB))
    waves = []
    while advanced().state == "applying":
        waves.append(node.obey())
        advanced()
        assert node.obey() == 0
        Step.objects.update(answered_at=timezone.now() - timedelta(seconds=31))
    assert waves == [1, 3, 12, 4]


def test_every_live_number_reaches_the_node(node, ask, approve):
    task = node.start("api")
    approve(ask(node.workload(task), 2 * GIB, cpu_weight=300, cpu_limit_cores=1.492, memory_protected_bytes=GIB))
    advanced()
    node.obey()
    assert (advanced().state, node.running[task.key].task.limits) == ("watching", Limits(1.5, 300, None, 2 * GIB, GIB))
