"""`trimtab agent` as a process, on a made-up cgroup tree."""

import os
import subprocess
import sys
import threading
import time
from importlib.metadata import version
from pathlib import Path

import pytest

from capacity.units import MIB
from enforcement.agent import state
from tests.enforcement.agent.receiver import eventually, start_agent


@pytest.fixture
def start(server, v2_machine):
    agents = []

    def start(*options, **keywords):
        tree = ["--cgroup-root", v2_machine.root, "--cgroups", "apps/*"]
        folder = v2_machine.folder / "state"
        agents.append(start_agent(server.url, folder, *tree, *options, stderr=subprocess.PIPE, text=True, **keywords))
        return agents[-1]

    yield start
    for agent in agents:
        with agent:
            agent.kill()


def assert_fails_with_one_line(agent, words):
    (line,) = agent.communicate(timeout=60)[1].splitlines()
    assert agent.returncode == 1
    assert words in line


def test_it_reports_the_node_and_flushes_on_sigterm(server, v2_machine, start):
    server.report_seconds, server.skew_seconds = 60, -7200
    agent = start("--name", "n1", "--environment", "qa", "--label", "rack=a=1")
    eventually(lambda: server.statuses)
    v2_machine.task()
    eventually(lambda: server.running("apps/web"))
    agent.terminate()
    assert agent.wait(60) == 0
    assert server.samples("apps/web")[-1].memory_peak_bytes == 100 * MIB
    assert server.samples("apps/web")[-1].time == pytest.approx(time.time() - 7200, abs=120)
    assert any(batch["host"] for batch in server.batches.values())
    status = server.statuses[-1]
    assert (server.enrolled, status["labels"]) == (["n1"], {"rack": "a=1", "environment": "qa"})
    assert (status["cgroup_version"], status["enforcing"], status["agent_version"]) == (2, False, version("trimtab"))


def test_samples_outlast_an_outage_and_kill_9(server, v2_machine, start):
    v2_machine.task()
    server.intercept = lambda _: (503, {})
    agent = start()
    eventually(lambda: list((v2_machine.folder / "state/spool").glob("*.gz")))
    agent.kill()
    agent.wait()
    killed_at, server.intercept = time.time(), lambda _: None
    start()
    assert eventually(lambda: server.samples("apps/web"))[0].time < killed_at


def test_a_server_that_hangs_holds_up_neither_sampling_nor_the_exit(server, v2_machine, start):
    web, release = v2_machine.task(), threading.Event()
    server.intercept = lambda _: release.wait() and (503, {})
    agent = start()
    eventually(lambda: server.paths)
    web.set(anon=300)
    agent.terminate()
    assert agent.wait(20) == 0
    server.intercept = lambda _: None
    release.set()
    start()
    assert max(sample.memory_peak_bytes for sample in eventually(lambda: server.samples("apps/web"))) == 300 * MIB


def test_an_outcome_comes_with_the_new_limit_and_is_repeated_with_its_order(server, v2_machine, start):
    web = v2_machine.task()
    start("--enforce")
    outcome, status = server.order("apps/web", 256 * MIB)
    assert (
        status["running"][0]["task"]["limits"]["memory_limit_bytes"]
        == outcome["after"]["memory_limit_bytes"]
        == 256 * MIB
    )
    eventually(lambda: not server.statuses[-1]["outcomes"])
    web.set_limit(400)
    server.statuses = []
    assert eventually(lambda: server.answered(1))[0] == outcome
    assert int(web.file("memory.max").read_text()) == 400 * MIB


def test_a_name_that_is_taken_gets_one_clear_line(server, start):
    server.intercept = lambda _: (409, {"detail": "That name is in use."})
    assert_fails_with_one_line(start(), "That name is in use")


def test_a_stand_in_says_only_that_it_was_displaced(server, start):
    agent = start("--stand-in")
    eventually(lambda: server.statuses)
    server.intercept = lambda message: (409 if message.get("stand_in") else 401, {})
    eventually(lambda: server.paths.count(server.paths[0]) >= 3)
    server.intercept, server.statuses = lambda _: None, []
    eventually(lambda: server.statuses)
    agent.terminate()
    (line,) = agent.communicate(timeout=60)[1].splitlines()
    assert "INFO Another agent reports" in line


@pytest.mark.parametrize("name", ["", "not/made/yet"])
def test_root_keeps_no_state_in_a_users_data_folder(tmp_path, monkeypatch, name):
    if os.geteuid() == 0:
        os.chown(tmp_path, 1000, -1)
    monkeypatch.setenv("TRIMTAB_DATA_DIR", str(tmp_path / name))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert state.default_folder() == tmp_path / name / "agent"
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert state.default_folder() == Path("/var/lib/trimtab-agent")


def test_a_state_folder_takes_one_agent(server, start):
    start()
    eventually(lambda: server.statuses)
    assert_fails_with_one_line(start(), "Another agent is using")


@pytest.mark.parametrize(
    ("options", "token", "words"),
    [
        ([], "wrong", "Unknown token"),
        ([], "", "Set TRIMTAB_TOKEN"),
        ([], "two\nlines", "the token and nothing else"),
        (["--token-file", "/nonexistent"], "", "Cannot read the token"),
        (["--label", "rack"], "any", "KEY=VALUE"),
        (["--name", ""], "any", "--name must be"),
        (["--state-dir", "/dev/null/x"], "any", "Cannot keep state"),
    ],
)
def test_bad_input_gets_one_clear_line(start, options, token, words):
    assert_fails_with_one_line(start(*options, token=token), words)


def test_it_loads_only_the_standard_library_and_psutil():
    script = "import sys; old = {*sys.modules}; import enforcement.agent.command; print(*sys.modules.keys() - old)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    packages = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
    assert packages == {"capacity", "enforcement", "psutil"}
