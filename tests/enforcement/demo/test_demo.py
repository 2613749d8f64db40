import re

import pytest

from capacity.units import MIB
from tests.support.site import Site, wait_for


@pytest.fixture(scope="module")
def demo():
    # A demo that used this database would not start.
    with Site(command="demo", env={"DATABASE_URL": "postgresql:///real?host=/nonexistent"}) as site:
        yield site


def api_as(demo, role):
    own = {"TRIMTAB_DATA_DIR": str(demo.data_dir / "demo"), "DATABASE_URL": ""}
    return demo.api(demo.run("token", "create", "--role", role, "--name", role, env=own).stdout.strip())


@pytest.fixture(scope="module")
def api(demo):
    return api_as(demo, "approver")


def outcome(api, change):
    def ended():
        now = api.get(f"changes/{change['id']}/").json()
        return now["state"] not in ("approved", "applying") and now

    assert api.post(f"changes/{change['id']}/approve/").status_code == 200
    return wait_for(ended, 120)


def test_it_has_a_whole_fleet_in_a_folder_of_its_own(demo, api):
    assert [api.get(f"{name}/").json()["count"] for name in ("environments", "nodes", "workloads")] == [3, 60, 300]
    assert [path.name for path in demo.data_dir.iterdir()] == ["demo"]
    assert re.search("simulated", demo.client().get(demo.link).text, re.IGNORECASE)


def test_the_real_sizer_finds_what_was_simulated(api):
    advice = api.get("recommendations/", params={"environment": "production"}).json()["results"]

    def having(finding):
        return {each["workload_name"] for each in advice if finding in each["findings"]}

    assert having("leak") == having("oom_killed") == {"billing/worker", "media/gateway", "messaging/api"}
    assert having("throttled") >= {"search/api", "checkout/worker", "analytics/indexer"}
    assert having("too_little_history") == {"shipping/gateway", "analytics/web"}
    warm = {each["workload_name"].split("/")[1] for each in advice if each["startup"]}
    assert warm == {"api", "cache", "indexer"}


def test_its_nodes_carry_out_an_approved_change_and_undo_it(api):
    change = outcome(api, api.get("changes/", params={"state": "pending"}).json()["results"][0])
    assert change["state"] == "watching"
    assert api.get(f"workloads/{change['workload']}/").json()["memory_limit_bytes"] == change["memory_max_bytes"]
    api.post(f"changes/{change['id']}/undo/")
    wait_for(lambda: api.get(f"changes/{change['id']}/").json()["state"] == "rolled_back")
    assert api.get(f"workloads/{change['workload']}/").json()["memory_limit_bytes"] == change["memory_before_bytes"]


def test_its_nodes_refuse_a_limit_below_what_a_task_holds(demo, api):
    requester = api_as(demo, "requester")
    [workload] = api.get("workloads/", params={"name": "shop/web", "environment": "production"}).json()["results"]
    body = {"workload": workload["id"], "route": "live", "memory_max_bytes": 16 * MIB, "override": "a test"}
    change = outcome(api, requester.post("changes/", json=body).json())
    assert (change["state"], [step["state"] for step in change["steps"]]) == ("refused", ["refused"])
