"""Measure, advise, approve and apply, with nothing simulated. test_end_to_end.py runs this file inside a lab."""

import subprocess
import sys

import pytest

from capacity.units import GIB, MIB
from tests.kernel.groups import LIMIT, Group
from tests.support.browser import chromium
from tests.support.site import TRIMTAB, Site, wait_for

WARMS_UP_THEN_SETTLES = """
import time
kept, warming = b"k" * (60 << 20), b"w" * (240 << 20)
until = time.monotonic() + 8
while time.monotonic() < until:
    pass
del warming
time.sleep(900)
"""


@pytest.fixture(scope="module")
def site():
    with Site("--no-agent", env={"TRIMTAB_COMPACT_SECONDS": "2"}) as site:
        command = [TRIMTAB, "agent", "--server", site.url, "--enforce", "--cgroups", "apps/*"]
        with subprocess.Popen(command, env=site.env | {"TRIMTAB_TOKEN": site.token("agent")}) as agent:
            yield site
            agent.terminate()


@pytest.fixture(scope="module")
def api(site):
    return site.api(site.token("approver"))


@pytest.fixture(scope="module")
def group(api):
    wait_for(lambda: any(node["is_reporting"] for node in api.get("nodes/").json()["results"]))
    group = Group("apps/web")
    group.write(LIMIT, GIB)
    group.start([sys.executable, "-IS", "-c", WARMS_UP_THEN_SETTLES])
    yield group
    group.remove()


@pytest.fixture(scope="module")
def workload_id(api, group):
    [workload] = wait_for(lambda: api.get("workloads/", params={"name": "apps/web"}).json()["results"], 15)
    return workload["id"]


def ended(api, change_id):
    def change_if_ended():
        change = api.get(f"changes/{change_id}/").json()
        return change["ended_at"] and change

    return wait_for(change_if_ended, 120)


def is_untouched(group):
    [task] = group.processes
    return task.poll() is None and group.file(LIMIT).with_name("cgroup.procs").read_text().split() == [str(task.pid)]


def test_both_phases_arrive(api, workload_id):
    # Only a worker can have told the startup apart.
    startup = wait_for(
        lambda: (api.get(f"workloads/{workload_id}/").json()["recommendation"] or {}).get("startup"), 150
    )
    assert 300 * MIB <= startup["memory_bytes"] <= 330 * MIB
    assert 5 <= startup["seconds"] <= 30

    def use_once_settled():
        columns = api.get(f"workloads/{workload_id}/usage/", params={"range": "15m"}).json()["columns"]
        return columns["memory_peak_bytes"][-1] < 100 * MIB and columns

    use = wait_for(use_once_settled, 150)
    assert max(filter(None, use["memory_peak_bytes"])) == startup["memory_bytes"]
    assert 60 * MIB <= use["memory_peak_bytes"][-1] <= 80 * MIB
    assert use["cpu_cores"][-1] < 0.05 < use["cpu_cores"][0]


def test_a_limit_approved_in_a_browser_reaches_the_kernel(site, api, group, workload_id):
    with chromium() as browser:
        requester, approver = browser.new_page(), browser.new_page()
        requester.goto(site.run("user", "create", "--name", "asks", "--role", "requester").stdout.strip())
        requester.goto(f"{site.url}/workloads/")
        requester.get_by_role("link", name="apps/web").click()
        requester.get_by_role("link", name="Choose the numbers").click()
        requester.get_by_label("Memory limit").fill("400MiB")
        requester.get_by_role("button", name="Request change").click()
        # Its short history is pointed out first.
        requester.get_by_text("under six days of history").wait_for()
        requester.get_by_role("button", name="Request change").click()
        requester.wait_for_url("**/changes/*/")
        assert int(group.read(LIMIT)) == GIB

        approver.goto(site.link)
        approver.goto(requester.url)
        approver.get_by_role("button", name="Approve").click()
        approver.locator("#steps .read-back", has_text="400 MiB").wait_for(timeout=120_000)
    wait_for(lambda: api.get("changes/", params={"state": "watching"}).json()["count"])
    assert int(group.read(LIMIT)) == 400 * MIB
    assert is_untouched(group)
    log = api.get("audit/", params={"subject_type": "change"}).json()["results"]
    actions = [event["action"] for event in reversed(log)]
    assert actions == ["change.requested", "change.approved", "change.applying", "step.applied", "change.watching"]


def test_a_shrink_below_what_it_holds_is_refused_by_the_node(site, api, group, workload_id):
    before = group.read(LIMIT)
    body = {"workload": workload_id, "route": "live", "memory_max_bytes": 32 * MIB, "override": "past the server"}
    change_id = site.api(site.token("requester")).post("changes/", json=body).json()["id"]
    api.post(f"changes/{change_id}/approve/").raise_for_status()
    neighbour = Group("apps/neighbour")  # a start makes the node report now, not on the minute
    neighbour.start()
    change = ended(api, change_id)
    neighbour.remove()
    assert (change["state"], change["steps"][0]["state"]) == ("refused", "refused")
    assert "holds" in change["reason"]
    assert group.read(LIMIT) == before
    assert is_untouched(group)
