import pytest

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
