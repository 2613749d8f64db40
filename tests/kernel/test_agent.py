"""Runs agent_scenarios.py once in each lab, and shows each scenario as a test of its own."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from tests.kernel import agent_scenarios
from tests.labs import cgroup_v1_sandbox, cgroup_v2_machine

LABS = {"v1": cgroup_v1_sandbox, "v2": cgroup_v2_machine}
MACHINE_FAILED = 125


def scenarios(version):
    """A scenario is for both versions, unless its name begins with one."""
    names = [name for name in vars(agent_scenarios) if name.startswith("test_")]
    return [name for name in names if name.split("_")[1] not in LABS.keys() - {version}]


@cache
def output_of(version):
    tests = [f"{agent_scenarios.__file__}::{name}" for name in scenarios(version)]
    options = ["-rA", "--tb=short", "--show-capture=no", "--noconftest", "-c/dev/null", "-pno:cacheprovider"]
    pytest_inside = ["env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable, "-m", "pytest", *options, *tests]
    for _ in range(2):
        command = [*LABS[version](), *pytest_inside]
        result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
        if result.returncode != MACHINE_FAILED:
            break
    return result.stdout + result.stderr


@pytest.mark.parametrize(("version", "name"), [(version, name) for version in LABS for name in scenarios(version)])
def test_scenario(version, name):
    if "since_6_12" in name and os.environ.get("KERNEL") == "6.1":
        pytest.skip("needs Linux 6.12")
    output = output_of(version)
    verdicts = [line.split()[0] for line in output.splitlines() if f"::{name} " in f"{line} "]
    assert verdicts == ["PASSED"], output
