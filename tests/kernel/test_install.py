import subprocess
import sys
from pathlib import Path

from tests.enforcement.handout.pasting import commands, python_with_psutil
from tests.kernel import install_scenario
from tests.kernel.runner import MACHINE_FAILED
from tests.labs import cgroup_v2_machine


def test_the_pasted_command_installs_a_service(signed_in, settings, tmp_path):
    machine, browser = cgroup_v2_machine(), signed_in("viewer")
    settings.PUBLIC_URL = install_scenario.SERVER
    (tmp_path / "command").write_text(commands(browser.get("/nodes/add/").text)[0])
    (tmp_path / "install.sh").write_bytes(browser.get("/agent/install.sh").content)
    python_with_psutil(tmp_path / "python")
    for _ in range(2):
        command = [*machine, sys.executable, "-m", install_scenario.__name__, tmp_path]
        done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
        if done.returncode != MACHINE_FAILED:
            break
    assert done.returncode == 0, done.stdout + done.stderr
