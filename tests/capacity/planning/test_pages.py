"""Reading plans."""

import csv
import io
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from msgspec.structs import replace

from capacity.packing.results import Layout, Unplaced
from capacity.packing.scenario import NewJob, Scenario, Shape
from capacity.planning.models import Balancing, Plan, Price
from tests.support.pages import HOSTILE, text_of
from tests.support.plan_results import made_up_result, node_load, saved_plan


@pytest.fixture
def viewer(signed_in):
    return signed_in("viewer")


def sheet(client, plan, name):
    return list(csv.DictReader(io.StringIO(client.get(f"/plans/{plan.pk}/{name}.csv").text)))


def test_it_leads_with_the_answer(viewer):
    text = text_of(viewer.get(saved_plan(made_up_result()).get_absolute_url()))
    lead = text[: text.index("Nodes by datacenter")]
    for words in (
        "It fits, and 1 node can go, but nodes would run out of memory Summary of n.",
        "Mind 1 caveat",
        "4 → 3 1 to drain",
        "400 → 300 EUR 100 EUR less",
    ):
        assert words in lead
    # Neither 0.2 minutes nor 99.9% is rounded to the better side.
    assert "afterwards 1 min CPU contention: none Restart storm: 1 node would overflow Measured: 99%" in lead
    for words in ("Caveat about n.", "n0002 → n0001", "Runs out on", "Too little history", "2 to 4"):
        assert words in text


def test_a_fit_is_good_news_only_with_the_spares_that_were_asked_for(viewer):
    result = made_up_result()
    calm = replace(result, after=replace(result.after, risk=replace(result.after.risk, memory_overflow_minutes=0)))
    enough, short = (viewer.get(saved_plan(calm, "p", Scenario(spare_nodes=n)).get_absolute_url()) for n in (1, 2))
    assert "verdict good" in enough.text
    assert "1 node can go, but only 1 node can fail" in text_of(short)


def test_what_does_not_fit_is_named(viewer):
    plan = saved_plan(made_up_result(fits=False, unplaced=[Unplaced("shop/api", 3, "Memory is exhausted")]))
    assert "shop/api 3 allocationsMemory is exhausted" in text_of(viewer.get(plan.get_absolute_url()))
    assert "Does not fit" in text_of(viewer.get("/plans/"))


def test_what_is_unknown_is_not_shown_as_zero(viewer, signed_in):
    layout = Layout([replace(node_load("a", "dc", 0.5), risk=None)], None, None)
    plan = saved_plan(made_up_result(before=layout, after=layout))
    response = viewer.get(plan.get_absolute_url())
    assert "Cost a month Not known" in text_of(response)
    assert "Memory overflow afterwards Not known" in text_of(response)
    assert "50% asked, use not measured" in response.text
    assert "/settings/prices/" not in response.text
    assert "/settings/prices/" in signed_in("admin").get(plan.get_absolute_url()).text
    assert {row["peak_memory_bytes"] for row in sheet(viewer, plan, "nodes")} == {""}


def test_the_map_and_its_sheet_mark_the_same_nodes(viewer):
    result = made_up_result()
    plan = saved_plan(
        replace(result, after=replace(result.after, nodes=[*result.after.nodes, node_load("new", "x", 1)]))
    )
    marked = {("n0000", "ineligible"), ("n0001", "overflows"), ("n0002", "drained"), ("new", "added")}
    assert set(re.findall(r'title="(\w+) \((\w+)\)', viewer.get(plan.get_absolute_url()).text)) == marked
    assert {(row["node"], row["marks"]) for row in sheet(viewer, plan, "nodes") if row["marks"]} == marked


def test_a_large_fleet_is_dense_and_its_lists_are_cut(viewer):
    plan = saved_plan(made_up_result(nodes=60))
    page, whole = (viewer.get(plan.get_absolute_url(), query) for query in ({}, {"all": "moves"}))
    assert "node-map dense" in page.text
    assert "5 of 20. Show more" in text_of(page)
    assert "n0059 → n0001" not in page.text
    assert "n0059 → n0001" in whole.text
    assert [row["purpose"] for row in sheet(viewer, plan, "moves")] == ["drain"] * 20 + ["balance"]


@pytest.mark.parametrize(
    ("fields", "words", "is_live"),
    [
        ({"state": "waiting"}, "Waiting for a worker", True),
        ({"state": "running", "doing": "Draining", "progress": 0.4}, "Draining…", True),
        ({"state": "failed", "summary": "It broke."}, "This plan has no answer. It broke.", False),
    ],
)
def test_a_plan_with_no_answer_says_why(viewer, fields, words, is_live):
    plan = Plan.objects.create(name="p", supposed={}, **fields)
    response = viewer.get(plan.get_absolute_url())
    assert words in text_of(response)
    assert ("hx-get" in response.text) == ("hx-get" in viewer.get("/plans/").text) == is_live
    assert viewer.get(f"/plans/{plan.pk}/nodes.csv").status_code == 404


def test_plans_side_by_side_keep_their_order_and_mark_differences(viewer):
    today, grown = saved_plan(made_up_result()), saved_plan(made_up_result(nodes=7), "B", Scenario(growth_percent=25))
    text = text_of(viewer.get("/plans/compare/", {"plan": [today.pk, grown.pk]}))
    for row in ("Growth As today≠ 25%", "Nodes after 3≠ 5", "Cost a month after 300 EUR≠ 500 EUR", "Caveats 11"):
        assert row in text


def test_only_two_to_four_answered_plans_compare(viewer):
    keys = [saved_plan(made_up_result()).pk for _ in range(5)]
    for chosen in ([], keys[:1] * 2, keys):
        assert "Tick 2 to 4 plans" in text_of(viewer.get("/plans/compare/", {"plan": chosen}, follow=True))
    for other in (Plan.objects.create(name="p", supposed={}).pk, 0, "x", "\0", 10**30, f"0{keys[1]}"):
        assert "has no answer" in text_of(viewer.get("/plans/compare/", {"plan": [keys[0], other]}, follow=True))


def test_a_forecast_needs_no_plan_but_a_node(viewer, node):
    node.start("api")
    path = f"/plans/forecast/{node.row.environment_id}/"
    assert path in viewer.get("/").text
    assert text_of(viewer.get(path)).count("Too little history") == 4
    type(node.row).objects.update(credential_hash=None)
    assert "has no nodes" in text_of(viewer.get(path))


@pytest.fixture
def grow(make_node, cast):
    """Adds a node, a price, a target and two plans, all with this name. Gives the pages that show them."""

    def add(name, nodes=4):
        node = make_node(name, labels={"environment": name, "datacenter": name})
        node.start(name)
        home = node.row.environment
        Price.objects.create(environment=home, node_class=name, monthly_price=1)
        Balancing.objects.create(environment=home, attribute=name, percent_by_value={name: 1})
        scenario = Scenario(shapes=(Shape(name, 1, 1),), new_job=NewJob(name))
        owned = {"environment": home, "author": cast["requester"]}
        one, other = (saved_plan(made_up_result(name, nodes), name, scenario, **owned) for _ in range(2))
        paths = ["/plans/", "/plans/new/", one.get_absolute_url(), f"/plans/compare/?plan={one.pk}&plan={other.pk}"]
        return [
            *paths,
            f"/plans/forecast/{home.pk}/",
            "/settings/prices/",
            f"/settings/environments/{home.pk}/balance/",
        ]

    return add


@pytest.mark.parametrize("nodes", [4, 60])
def test_hostile_names_stay_text(signed_in, grow, nodes):
    admin = signed_in("admin")
    for path in grow(HOSTILE, nodes):
        response = admin.get(path)
        assert HOSTILE in text_of(response), path
        assert 'alert("x")' not in response.text, path
        assert not re.search(r"<script(?![^>]* (?:src=|type=.application/json.))", response.text), path


def test_a_name_is_no_formula_in_a_sheet(viewer):
    plan = saved_plan(made_up_result("=cmd()"))
    cells = [cell for name in ("nodes", "moves") for row in sheet(viewer, plan, name) for cell in row.values()]
    assert {cell[:7] for cell in cells if "cmd" in cell} == {"'=cmd()"}


def test_query_counts_do_not_grow(signed_in, grow, make_node):
    admin, paths = signed_in("admin"), grow("first")

    def count(path):
        with CaptureQueriesContext(connection) as queries:
            assert admin.get(path).status_code == 200
        return len(queries)

    before = {path: count(path) for path in paths}
    for number in range(3):
        grow(f"more-{number}")
        make_node(f"beside-{number}", labels={"environment": "first"}).start(f"task-{number}")
    assert {path: count(path) for path in paths} == before
