"""A real Docker daemon inside the cgroup v2 machine, with one small image. Boot the machine with DOCKER=1."""

import json
import os
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.enforcement.agent.receiver import eventually

IMAGE = "busybox:lab"
DISK = "/dev/vdb"


class Docker:
    def __init__(self, folder):
        assert os.environ.get("TRIMTAB_LAB") == "vm", "This starts Docker. Run it in tests/labs/vm."
        self.folder, self.socket = folder, folder / "docker.sock"
        self.programs = Path(os.environ["VM_FILES"], "docker")
        path = f"{self.programs}/usr/bin:{self.programs}/usr/sbin:{os.environ['PATH']}"
        self.environment = {"PATH": path, "HOME": str(folder), "DOCKER_HOST": f"unix://{self.socket}"}

    def __call__(self, *arguments):
        """Runs Docker's own command, and returns its output."""
        command = [self.programs / "usr/bin/docker", *arguments]
        result = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def run(self, name, *options, script="exec sleep 600"):
        """Returns the container's id."""
        return self("run", "-d", "--network=none", f"--name={name}", *options, IMAGE, "/bin/sh", "-c", script)

    def settings(self, name):
        return json.loads(self("inspect", name))[0]["HostConfig"]

    def start_daemon(self, tries=4):
        # The agent reads the data folder from this file, to name containers.
        Path("/etc/docker").mkdir(exist_ok=True)
        Path("/etc/docker/daemon.json").write_text(json.dumps({"data-root": f"{self.folder}/data"}))
        options = ["--bridge=none", "--iptables=false", "--ip-forward=false", f"--host=unix://{self.socket}"]
        log = self.folder / "log"
        with log.open("w") as output:
            command = [self.programs / "usr/sbin/dockerd", *options]
            daemon = subprocess.Popen(command, env=self.environment, stdout=output, stderr=output)
        eventually(lambda: "API listen" in log.read_text() or daemon.poll() is not None, 180)
        if tries > 1 and "timeout waiting for containerd" in log.read_text():  # as on a busy host
            return self.start_daemon(tries - 1)
        assert daemon.poll() is None, log.read_text()
        return daemon

    def import_image(self):
        with tarfile.open(self.folder / "image.tar", "w") as archive:
            archive.add(next(self.programs.glob("**/bin/busybox")), "bin/busybox")
            for name in ("sh", "sleep"):
                link = tarfile.TarInfo(f"bin/{name}")
                link.type, link.linkname = tarfile.SYMTYPE, "busybox"
                archive.addfile(link)
        self("import", self.folder / "image.tar", IMAGE)


@contextmanager
def docker_daemon():
    """Once in a boot. What it leaves behind goes with the machine."""
    docker = Docker(Path(tempfile.mkdtemp(dir="/run")))
    data = docker.folder / "data"
    data.mkdir()
    subprocess.run(["mkfs.ext4", "-q", "-O", "^has_journal", DISK, "512M"], check=True)
    subprocess.run(["mount", DISK, data], check=True)
    daemon = docker.start_daemon()
    try:
        docker.import_image()
        yield docker
    finally:
        daemon.kill()
        daemon.wait()
