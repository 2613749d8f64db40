import pytest

from capacity.fleet.workloads import environment_named
from capacity.units import MIB
from enforcement.changes.rules import configure_rules
from tests.enforcement.changes.steering import advanced
from tests.support.fake_node import FakeNode


@pytest.fixture(autouse=True)
def measured_starts(monkeypatch):
    monkeypatch.setattr(FakeNode, "measures_starts", True)


@pytest.fixture
def ask(api):
    def request(workload, limit, role="requester", **more):
        body = {"workload": workload.pk, "route": "live", "memory_max_bytes": limit, **more}
        return api(role).post("/api/v1/changes/", body)

    return request


@pytest.fixture
def approve(api):
    return lambda response, role="approver": api(role).post(f"/api/v1/changes/{response.json()['id']}/approve/")


@pytest.fixture
def set_rules(cast):
    """Of the default environment, unless another is named."""

    def configure(environment="default", **values):
        return configure_rules(cast["admin"], environment_named(environment), values)

    return configure


@pytest.fixture
def nodes(make_node):
    return [make_node(f"n{number}") for number in range(3)]


@pytest.fixture
def rollout(nodes, ask, approve, set_rules):
    """A shrink that has begun, with no pause between its waves. Gives its tasks, one on each node."""
    tasks = [node.start("api") for node in nodes]
    set_rules(wave_seconds=0)
    approve(ask(nodes[0].workload(tasks[0]), 512 * MIB))
    advanced()
    return tasks
