"""Asking for plans, and their settings."""

import json

import pytest
from django.utils.html import escape

from capacity.packing.scenario import BalanceTarget, NewJob, Scenario, Shape
from capacity.planning.configuring import target_of
from capacity.planning.models import Plan, Price
from capacity.units import GIB, MIB
from tests.support.pages import text_of
from tests.support.plan_results import made_up_result, saved_plan

SHAPE = {"shape-2-cpu_cores": "8", "shape-2-memory_bytes": "32GiB", "shape-2-monthly_price": "99.5"}
TASK = {"Name": "t", "Driver": "docker", "Env": {"KEY": "hunter2"}, "Resources": {"CPU": 100, "MemoryMB": 64}}
JOB = json.dumps({"Job": {"ID": "pasted", "TaskGroups": [{"Name": "g", "Count": 2, "Tasks": [TASK]}]}})


@pytest.fixture
def node(node):
    node.report()
    return node


@pytest.fixture
def requester(signed_in):
    return signed_in("requester")


def test_a_starter_is_one_field(requester, node):
    response = requester.post("/plans/new/", {"environment": "", "recommendations": "on"})
    plan = Plan.objects.get()
    assert response.url == plan.get_absolute_url()
    assert (plan.name, plan.environment, plan.scenario) == ("After the recommendations", None, Scenario(True))


def test_the_form_makes_the_whole_scenario(requester, node):
    typed = {"environment": node.row.environment_id, "cpu_factor": "3", "memory_factor": "1.5", "growth_percent": "20"}
    typed |= {"algorithm": "spread", "spare_nodes": "0", "job-count": "3", "job-memory_bytes": "512MiB", **SHAPE}
    requester.post("/plans/new/", typed)
    shape, job = Shape("8 cores, 32 GiB", 8, 32 * GIB, 99.5), NewJob(count=3, memory_bytes=512 * MIB)
    assert Plan.objects.get(environment=node.row.environment).scenario == Scenario(
        False, 3, 1.5, 20, (shape,), job, "spread", 0
    )


def test_a_pasted_job_is_shown_by_its_name(requester, node):
    text = text_of(requester.post("/plans/new/", {"job-spec": JOB}, follow=True))
    assert "With pasted" in text
    assert "New job: pasted, from its JSON" in text


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        (SHAPE | {"shape-2-monthly_price": "-5"}, "The price of the shape"),
        ({"shape-0-name": "half"}, "This field is required"),
        ({"job-memory_bytes": "900GiB"}, "more than any node has"),
        ({"job-memory_bytes": "512"}, "Add a unit"),
        ({"job-spec": 'job "hcl" {}'}, "not a job in JSON"),
        ({"job-spec": "[1]"}, "not a job in JSON"),
        ({"job-spec": JOB, "job-count": "2"}, "not both"),
        ({"memory_factor": "0"}, "The memory factor must be"),
        ({"growth_percent": "nan"}, "Enter a number"),
    ],
)
def test_nonsense_is_explained_and_nothing_typed_is_lost(requester, node, typed, words):
    response = requester.post("/plans/new/", typed | {"name": "Kept"})
    form = response.context["form"]
    errors = [error for part in (form, form.job, *form.shapes) for each in part.errors.values() for error in each]
    assert words in errors[0]
    assert errors[0] in text_of(response)
    for value in ("Kept", *typed.values()):
        assert f'value="{escape(value)}"' in response.text or f"{escape(value)}</textarea>" in response.text
    assert (" open>" in response.text) == any("-" in name for name in typed)
    assert not Plan.objects.exists()


def test_with_no_nodes_there_is_nothing_to_plan(requester):
    assert "has no nodes" in text_of(requester.post("/plans/new/", {"growth_percent": "25"}))


def test_running_again_keeps_the_old_plan(requester, node, cast):
    more_than_the_form_takes = tuple(Shape(f"s{cores}", cores, GIB) for cores in range(1, 11))
    scenario = Scenario(growth_percent=5, shapes=more_than_the_form_takes, seed=7)
    old = saved_plan(made_up_result(), "Mine", scenario, environment=node.row.environment)
    requester.post(f"/plans/{old.pk}/again/")
    new, kept = Plan.objects.all()
    assert (new.name, new.scenario, new.environment) == (old.name, old.scenario, old.environment)
    assert (new.state, new.author, kept.state) == ("waiting", cast["requester"], "done")


@pytest.mark.parametrize(("role", "may"), [("requester", True), ("approver", False), ("admin", True)])
def test_its_author_or_an_admin_deletes_a_plan(signed_in, cast, role, may):
    client, plan = signed_in(role), saved_plan(made_up_result(), author=cast["requester"])
    assert ("/delete/" in client.get(plan.get_absolute_url()).text) == may
    text = text_of(client.post(f"/plans/{plan.pk}/delete/", follow=True))
    assert ("is deleted" if may else "Only its author") in text
    assert Plan.objects.exists() != may


def test_an_admin_sets_and_removes_prices(signed_in, node):
    admin, typed = signed_in("admin"), {"environment": node.row.environment_id, "node_class": "big"}
    refused = admin.post("/settings/prices/", typed | {"monthly_price": "-1"})
    assert "A price must lie between" in text_of(refused)
    assert 'value="big"' in refused.text
    admin.post("/settings/prices/", typed | {"monthly_price": "12.5"})
    assert "default big 12.50 EUR" in text_of(
        admin.post("/settings/prices/currency/", {"currency": "EUR"}, follow=True)
    )
    assert "no prices yet" in text_of(admin.post(f"/settings/prices/{Price.objects.get().pk}/delete/", follow=True))


def test_an_admin_sets_a_balance_target(signed_in, node):
    admin, path = signed_in("admin"), f"/settings/environments/{node.row.environment_id}/balance/"
    assert path in admin.get("/settings/environments/").text
    for shares, words in (("a 60", "not a share"), ("a=60\nb=60", "120"), ("a=1\na=2", "two shares")):
        assert words in text_of(admin.post(path, {"attribute": "meta.rack", "shares": shares}))
    saved = admin.post(path, {"attribute": "meta.rack", "shares": "a = 60%\r\n\r\nb=40"}, follow=True)
    assert "a = 60 b = 40" in text_of(saved)
    assert target_of(node.row.environment) == BalanceTarget("${meta.rack}", {"a": 60, "b": 40})
