import pytest
from django.core.management import call_command

from capacity.recommendations.refreshing import outdated_workloads
from capacity.recommendations.tasks import refresh
from capacity.units import GIB, MIB
from tests.support.fake_node import ago, minutes
from tests.support.pipeline import advise_everything, give_history, steady_history


@pytest.fixture
def fleet(node):
    """Three workloads with a week of 100 MiB, and one that is new."""
    for name, limit in {"roomy": GIB, "tight": 100 * MIB, "boundless": None}.items():
        give_history(node.workload(node.start(name, limit=limit)), steady_history(7))
    node.start("roomy")
    node.start("young", limit=200 * MIB)
    refresh()


def names(api, query):
    return [each["name"] for each in api("viewer").get(f"/api/v1/workloads/?{query}").json()["results"]]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("verdict=over", ["roomy"]),
        ("verdict=under", ["tight"]),
        ("verdict=undeclared", ["boundless"]),
        ("verdict=waiting", ["young"]),
        ("finding=too_little_history", ["young"]),
        ("search=OU", ["boundless", "young"]),
        ("search=%25", []),
        ("sort=priority", ["tight", "roomy", "boundless", "young"]),
        ("sort=-memory_ask", ["roomy", "young", "tight", "boundless"]),
    ],
)
def test_workloads_are_filtered_and_sorted(fleet, api, query, expected):
    assert names(api, query) == expected


def test_totals_count_every_instance(fleet, api):
    advised = {
        each["workload_name"]: each["memory_bytes"]
        for each in api("viewer").get("/api/v1/recommendations/").json()["results"]
    }
    [environment] = api("viewer").get("/api/v1/environments/").json()["results"]
    assert environment["memory_bytes"] == {
        "capacity": 32 * GIB,
        "asked": 2 * GIB + 300 * MIB,
        "used": 500 * MIB,
        "needed": 2 * advised["roomy"] + advised["tight"] + advised["boundless"] + 200 * MIB,
        "freeable": 2 * (GIB - advised["roomy"]) + 100 * MIB - advised["tight"],
    }


def test_advice_follows_the_ask_and_is_right_once_applied(node):
    task = node.start("api")
    give_history(node.workload(task), steady_history(7))
    assert not outdated_workloads().exists()
    node.set_limit(task.key, node.workload(task).recommendation.hard_limit_bytes)
    node.report()
    refresh()
    assert node.workload(task).recommendation.verdict == "right"


def test_a_kill_grows_a_young_workload_at_once(node):
    task = node.start("api", limit=100 * MIB)
    node.send(task, minutes(ago(120), 1, oom_kills=1))
    advise_everything()
    advice = node.workload(task).recommendation
    assert (advice.maturity, advice.verdict, "oom_killed" in advice.findings) == ("waiting", "under", True)
    assert advice.hard_limit_bytes >= 120 * MIB


@pytest.mark.parametrize("name", ["environments", "nodes", "workloads", "recommendations", "changes", "audit"])
def test_lists_are_paginated_in_a_few_queries(fleet, api, name, django_assert_max_num_queries):
    client = api("viewer")
    with django_assert_max_num_queries(5):
        page = client.get(f"/api/v1/{name}/").json()
    assert page["count"] == len(page["results"])


def test_the_schema_is_valid_and_names_the_lists(api, tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "schema.yml")
    paths = api("viewer").get("/api/schema/?format=json").json()["paths"]
    assert {"/api/v1/workloads/", "/api/v1/changes/{id}/approve/"} <= paths.keys()
