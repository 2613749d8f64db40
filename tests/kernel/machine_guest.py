"""The inside of `Machine`: starts Docker and Nomad, then runs the commands that come through the tunnel."""

import json
import os
import socketserver
import subprocess
import sys
from pathlib import Path

from tests.kernel.docker import docker_daemon
from tests.labs.tunnel import Tunnel

SHARED, RUN = Path("/job"), Path("/run/lab")
SHELL_PORT, NOMAD_PORT, SITE_PORT = 4000, 4646, 8000
IMAGE = "hog:lab"
_LAB = Path(__file__).parents[1] / "labs" / "nomad"
_DIFFERENCES = {
    '@RUN@/no-docker.sock"': '/run/docker.sock"\n    gc {\n      image = false\n    }',
    "raw_exec,exec": "raw_exec,docker",
    "47@I@6": str(NOMAD_PORT),
    "prometheus_metrics ": 'collection_interval = "10s"\n  prometheus_metrics ',
    "@NAME@": "vmlab",
    "@RUN@": str(RUN),
}


class Shell(socketserver.StreamRequestHandler):
    def handle(self):
        command = ["sh", "-c", json.loads(self.rfile.readline())]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.wfile.write(json.dumps([done.returncode, done.stdout]).encode())


def start_nomad(program):
    config = "".join((_LAB / f"{name}.hcl").read_text() for name in ("common", "server", "client"))
    for old, new in _DIFFERENCES.items():
        config = config.replace(old, new)
    (RUN / "nomad.hcl").write_text(config)
    options = ["-qunomad", "-pDefaultDependencies=no", "-pDelegate=yes", f"-pStandardOutput=file:{SHARED}/nomad.log"]
    subprocess.run(["systemd-run", *options, program, "agent", "-config", RUN / "nomad.hcl"], check=True)


def main():
    RUN.mkdir()
    with docker_daemon() as docker, socketserver.ThreadingTCPServer(("127.0.0.1", SHELL_PORT), Shell) as shell:
        Path("/run/docker.sock").symlink_to(docker.socket)
        os.environ.update(docker.environment)
        start_nomad(sys.argv[1])
        subprocess.run(["tar", "-xf", SHARED / "hog.tar", "-C", RUN], check=True)
        docker("import", SHARED / "hog.tar", IMAGE)
        Tunnel(SHARED, [SHELL_PORT, NOMAD_PORT], is_guest=True).listen(SITE_PORT, int(sys.argv[2]))
        (SHARED / "ready").touch()
        shell.serve_forever()


if __name__ == "__main__":
    main()
