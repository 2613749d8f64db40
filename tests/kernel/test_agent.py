"""Runs agent_scenarios.py once in each lab, and shows each scenario as a test of its own."""

import os

import pytest

from tests.kernel import agent_scenarios
from tests.kernel.runner import LABS, assert_passed, scenarios


@pytest.mark.parametrize(
    ("version", "name"), [(version, name) for version in LABS for name in scenarios(agent_scenarios, version)]
)
def test_scenario(version, name):
    if "since_6_12" in name and os.environ.get("KERNEL") == "6.1":
        pytest.skip("needs Linux 6.12")
    assert_passed(agent_scenarios, version, name)
