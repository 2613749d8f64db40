"""Runs a file of scenarios once in a lab, so that each can be shown as a test of its own."""

import subprocess
import sys
from functools import cache
from pathlib import Path

from tests.labs import cgroup_v1_sandbox, cgroup_v2_machine

LABS = {"v1": cgroup_v1_sandbox, "v2": cgroup_v2_machine}
MACHINE_FAILED = 125


def scenarios(module, version):
    """A scenario is for both versions, unless its name begins with one."""
    names = [name for name in vars(module) if name.startswith("test_")]
    return [name for name in names if name.split("_")[1] not in LABS.keys() - {version}]


def assert_passed(module, version, name):
    output = _output_of(module, version)
    verdicts = [line.split()[0] for line in output.splitlines() if f"::{name} " in f"{line} "]
    assert verdicts == ["PASSED"], output


@cache
def _output_of(module, version):
    tests = [f"{module.__file__}::{name}" for name in scenarios(module, version)]
    options = ["-rA", "--tb=short", "--show-capture=no", "--noconftest", "-c/dev/null", "-pno:cacheprovider"]
    environment = ["env", "PYTEST_ADDOPTS=", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"]
    pytest_inside = [*environment, sys.executable, "-m", "pytest", *options, *tests]
    for _ in range(2):
        command = [*LABS[version](), *pytest_inside]
        result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
        if result.returncode != MACHINE_FAILED:
            break
    return result.stdout + result.stderr
