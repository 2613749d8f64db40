import pytest

from tests.enforcement.agent.machine import Machine
from tests.enforcement.agent.receiver import Receiver


@pytest.fixture(params=[1, 2], ids=["v1", "v2"])
def machine(request, tmp_path):
    with Machine(tmp_path, request.param) as machine:
        yield machine


@pytest.fixture
def v2_machine(tmp_path):
    with Machine(tmp_path, 2) as machine:
        yield machine


@pytest.fixture
def server():
    with Receiver() as server:
        yield server
