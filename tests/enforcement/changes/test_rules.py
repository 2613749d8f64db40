from datetime import UTC, datetime

import pytest

from capacity.errors import UserError
from capacity.units import GIB, MIB
from enforcement.changes import windows
from enforcement.changes.models import Change
from enforcement.changes.rules import set_brakes
from enforcement.changes.tasks import review_changes
from tests.enforcement.changes.steering import advanced, carried_out, closed_window
from tests.support.pipeline import give_history, steady_history


@pytest.fixture
def workload(node):
    return node.workload(node.start("web"))


@pytest.fixture
def edit(api):
    return lambda change, role, **body: api(role).post(f"/api/v1/changes/{change.json()['id']}/edit/", body)


def test_an_environment_can_let_authors_approve(workload, ask, approve, set_rules):
    set_rules(self_approval=True)
    assert approve(ask(workload, 2 * GIB, "approver")).json()["state"] == "approved"


def test_two_approvers_are_two_people(workload, ask, approve, set_rules):
    set_rules(approvers_needed=2)
    change = ask(workload, 2 * GIB)
    assert approve(change).json()["approvers"] == ["the-approver"]
    assert (approve(change).status_code, advanced().state) == (403, "pending")
    assert approve(change, "admin").json()["state"] == "approved"


def test_rules_that_tighten_before_the_rollout_apply_to_it(workload, ask, approve, set_rules):
    approve(ask(workload, 2 * GIB))
    set_rules(approvers_needed=2)
    assert advanced().state == "pending"


def test_an_edit_voids_approvals_and_an_approval_names_what_it_saw(workload, ask, approve, edit, api):
    change = ask(workload, 2 * GIB, cpu_weight=200)
    approve(change)
    edited = edit(change, "requester", memory_max_bytes=3 * GIB).json()
    assert [edited[name] for name in ("state", "approvers", "cpu_weight", "revision")] == ["pending", [], None, 2]
    url = f"/api/v1/changes/{edited['id']}/approve/"
    assert [api("approver").post(url, body).status_code for body in ({}, {"revision": 1}, {"revision": 2})] == [
        409,
        409,
        200,
    ]


def test_nobody_who_wrote_any_of_the_numbers_approves(workload, ask, edit, api):
    change = ask(workload, 2 * GIB, "approver")
    edit(change, "admin", memory_max_bytes=2 * GIB, cpu_weight=200)
    url = f"/api/v1/changes/{change.json()['id']}/approve/"
    assert [api(role).post(url, {"revision": 2}).status_code for role in ("approver", "admin")] == [403, 403]
    assert edit(change, "requester", memory_max_bytes=3 * GIB).status_code == 403


def test_a_rollout_waits_for_its_window(node, workload, ask, approve, set_rules):
    set_rules(windows=closed_window())
    approve(ask(workload, 2 * GIB))
    change = carried_out(node)
    assert (change.state, "maintenance window" in change.reason) == ("approved", True)
    set_rules(windows=f"{closed_window()}\ndaily 00:00-24:00")
    assert carried_out(node).state == "watching"


def test_a_freeze_stops_the_next_wave_too(nodes, rollout, cast):
    nodes[0].obey()
    set_brakes(cast["admin"], {"frozen": True, "freeze_reason": "The sale."})
    change = carried_out(*nodes)
    assert (change.state, change.steps.count(), change.reason) == ("applying", 1, "Rollouts are frozen. The sale.")
    set_brakes(cast["admin"], {"frozen": False})
    assert carried_out(*nodes).state == "watching"


def test_only_so_many_roll_out_at_a_time(node, ask, approve, cast):
    set_brakes(cast["admin"], {"concurrent_rollouts": 2})
    for name in "abcde":
        approve(ask(node.workload(node.start(name)), 2 * GIB))
    advanced()
    assert sorted(Change.objects.values_list("state", flat=True)) == 2 * ["applying"] + 3 * ["approved"]
    carried_out(node)
    assert set(Change.objects.values_list("state", flat=True)) == {"watching"}


@pytest.mark.parametrize(
    ("text", "zone", "moment", "is_open"),
    [
        ("", "UTC", (1, 4, 12, 0), True),
        ("Mon-Fri 22:00-06:00", "UTC", (1, 9, 5, 59), True),  # a Saturday
        ("Mon-Fri 22:00-06:00", "UTC", (1, 4, 5, 59), False),
        ("Mon-Fri 22:00-06:00", "UTC", (1, 5, 6, 0), False),
        ("Sun 23:00 \N{EN DASH} 1:00", "UTC", (1, 4, 0, 30), True),
        ("Tue 1:00-2:00\r\n\r\nfriday-Monday", "UTC", (1, 3, 12, 0), True),
        ("Sat, Sun", "Asia/Tokyo", (1, 8, 15, 0), True),
        ("09:00-10:00", "Europe/Berlin", (7, 5, 7, 30), True),
        ("09:00-10:00", "Europe/Berlin", (1, 5, 7, 30), False),
    ],
)
def test_windows_go_by_the_local_clock(text, zone, moment, is_open):
    assert windows.is_open(text, zone, datetime(2027, *moment, tzinfo=UTC)) == is_open


@pytest.mark.parametrize(
    ("values", "named"),
    [
        *(({"windows": text}, "not a window") for text in ("S", "Mon 25:00-26:00", "Mon 9-17", "1:00-1:00", "Mon,")),
        ({"time_zone": "../x"}, "time zone"),
        ({"approvers_needed": 3}, "approvers_needed"),
        ({"approvers_needed": 2, "automatic": True}, "two approvers"),
    ],
)
def test_bad_rules_name_their_fault(set_rules, values, named):
    with pytest.raises(UserError, match=named):
        set_rules(**values)


@pytest.mark.parametrize(
    ("rules", "days", "states"),
    [
        ({}, 7, []),
        ({"automatic": True}, 7, []),
        ({"automatic": True, "automatic_shrink_percent": 90}, 5, []),
        ({"automatic": True, "automatic_shrink_percent": 90, "automatic_per_day": 0}, 7, []),
        ({"automatic": True, "automatic_shrink_percent": 90}, 7, ["approved"]),
    ],
)
def test_advice_is_approved_automatically_only_within_bounds(workload, set_rules, rules, days, states):
    give_history(workload, steady_history(days))
    set_rules(**rules)
    review_changes()
    review_changes()
    assert list(Change.objects.values_list("state", flat=True)) == states


@pytest.mark.parametrize(
    ("limit", "state"), [(900, "approved"), (700, "pending"), (1500, "approved"), (1600, "pending")]
)
def test_so_is_a_request(workload, ask, set_rules, limit, state):
    give_history(workload, steady_history(7))
    set_rules(automatic=True)
    ask(workload, limit * MIB)
    review_changes()
    assert Change.objects.get().state == state


def test_what_a_person_rejected_is_not_approved_automatically(workload, ask, api, set_rules):
    give_history(workload, steady_history(7))
    api("approver").post(f"/api/v1/changes/{ask(workload, 512 * MIB).json()['id']}/reject/", {"reason": "No."})
    set_rules(automatic=True, automatic_shrink_percent=90)
    review_changes()
    assert Change.objects.get().state == "rejected"
