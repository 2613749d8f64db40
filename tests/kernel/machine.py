"""The Nomad lab on cgroup v2: one machine with systemd, Docker and Nomad, driven from outside."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

from tests.kernel import machine_guest
from tests.kernel.machine_guest import NOMAD_PORT, SHELL_PORT, SITE_PORT
from tests.labs import cgroup_v2_machine
from tests.labs.tunnel import Tunnel
from tests.support.needs import need
from tests.support.nomad import NomadLab
from tests.support.site import TRIMTAB, free_port, wait_for

_CHECKOUT = Path(__file__).parents[2]


class Machine(NomadLab):
    """Its agent reaches a site on `site_port`, and nothing else of this machine's."""

    def __init__(self):
        self._prefix = cgroup_v2_machine()
        need(shutil.which("nomad") and shutil.which("gcc"), "nomad and gcc, for Nomad on cgroup v2")
        self.clients, self.tokens, self._cleanup, self.site_port = ["vmlab"], {}, ExitStack(), free_port()

    def _start(self):
        self.folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="machine-")))
        source = _CHECKOUT / "tests/labs/nomad/hog.c"
        subprocess.run(["gcc", "-O1", "-static", "-o", self.folder / "hog", source], check=True)
        subprocess.run(["tar", "-cf", "hog.tar", "hog"], cwd=self.folder, check=True)
        self._tunnel = Tunnel(self.folder, [self.site_port], is_guest=False)
        self._cleanup.callback(self._tunnel.close)
        assert self._boot() or self._boot(), self.logs()
        self.door = self._own_door = SimpleNamespace(port=self._tunnel.listen(0, NOMAD_PORT))

    def _boot(self):
        guest = [sys.executable, "-m", machine_guest.__name__, shutil.which("nomad"), str(self.site_port)]
        with (self.folder / "console.log").open("w") as log:
            options = {"cwd": _CHECKOUT, "stdout": log, "stderr": log, "start_new_session": True}
            machine = subprocess.Popen(["env", f"SHARED={self.folder}", *self._prefix, *guest], **options)
        self._cleanup.callback(_end, machine)
        wait_for(lambda: (self.folder / "ready").exists() or machine.poll() is not None, 600, self.logs)
        return machine.poll() is None

    def logs(self):
        return "\n".join(log.read_text()[-3000:] for log in self.folder.glob("*.log"))

    def shell(self, command):
        with self._tunnel.connect(SHELL_PORT) as connection, connection.makefile() as answer:
            connection.settimeout(300)
            connection.sendall(f"{json.dumps(command)}\n".encode())
            status, output = json.load(answer)
        assert status == 0, f"{command}: {output}"
        return output.strip()

    def start_unit(self, name, command, *properties):
        options = " ".join(f"-p{each}" for each in ("DefaultDependencies=no", *properties))
        self.shell(f"systemd-run -qu{name} {options} {command}")

    def enrol(self, site):
        (self.folder / "token").write_text(site.token("agent"))
        agent = f"{TRIMTAB} agent --server http://127.0.0.1:{SITE_PORT} --token-file /job/token --enforce"
        self.start_unit("trimtab-agent", agent, "StandardOutput=file:/job/agent.log")


def _end(machine):
    if machine.poll() is None:
        os.killpg(machine.pid, signal.SIGTERM)
        machine.wait()
