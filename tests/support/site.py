"""The real `trimtab up`, in a temporary data folder and on a free port.

with Site("--no-agent", env={"TRIMTAB_COMPACT_SECONDS": "2"}) as site:
    api = site.api(site.token("viewer", "vera"))
    wait_for(lambda: api.get("nodes/").json()["count"], 30)
"""

import os
import re
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil

TRIMTAB = str(Path(sys.executable).with_name("trimtab"))
_SITE_SETTINGS = ("TRIMTAB_", "NOMAD_", "DJANGO_SETTINGS_MODULE", "DATABASE_URL", "REDIS_URL", "PYTHONUNBUFFERED")


def wait_for(condition, seconds=60, explain=lambda: ""):
    """Gives the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s. {explain()}"
        time.sleep(0.1)
    return value


def free_port():
    """Below the range that the kernel gives to outgoing connections, one of which could take it meanwhile."""
    while True:
        port = 20_000 + secrets.randbelow(12_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def clean_environment(**settings):
    """This process's environment, without whatever would point a command at someone's real site."""
    return {name: value for name, value in os.environ.items() if not name.startswith(_SITE_SETTINGS)} | settings


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Site:
    """`with` starts it and cleans up. `stop` and `start` keep the data; `port` and `arguments` may change."""

    def __init__(self, *arguments, env=None, command="up", trimtab=TRIMTAB, cwd=None):
        self._cleanup = ExitStack()
        self.folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="site-")))
        self.arguments, self.port = arguments, free_port()
        self.env = clean_environment(TRIMTAB_DATA_DIR=str(self.folder / "data")) | (env or {})
        self._command, self._trimtab, self._cwd = command, trimtab, cwd or self.folder
        self.data_dir = Path(self._cwd, self.env["TRIMTAB_DATA_DIR"])
        self.process = self.url = self.link = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    def close(self):
        with self._cleanup:
            if self.process:
                self.stop()
                print(self.output)  # pytest shows it for a test that failed

    def launch(self):
        """Starts it without waiting for it."""
        command = [self._trimtab, self._command, "--port", str(self.port), *self.arguments]
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                command, env=self.env, cwd=self._cwd, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    def start(self, seconds=120):
        """Sets `url` and `link` to what it prints."""
        self.launch()
        self.link = self.wait_for_output(r"Sign in .* (http\S+)\n", seconds)[1]
        self.url = re.search(r"running at (\S+)", self.output)[1]
        return self

    def stop(self, number=signal.SIGTERM):
        """Gives the exit status, once every process that it started has gone."""
        if not self.process:
            return None
        if self.process.poll() is None:
            started = self.processes()
            self.process.send_signal(number)
            try:
                self.process.wait(60)
            finally:
                self.process.kill()
            wait_for(lambda: not any(map(is_alive, started)), 10, lambda: [each for each in started if is_alive(each)])
        return self.process.returncode

    @property
    def output(self):
        """Both streams of the latest start."""
        return (self.folder / "output").read_text()

    def wait_for_output(self, pattern, seconds=60):
        def match():
            assert self.process.poll() is None, f"it exited with {self.process.returncode}:\n{self.output}"
            return re.search(pattern, self.output)

        return wait_for(match, seconds, lambda: self.output)

    def processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def child(self, word):
        """The running child with this in its command line, such as "granian" or "beat", or None."""
        for each in psutil.Process(self.process.pid).children():
            with suppress(psutil.NoSuchProcess):
                if any(word in (part, Path(part).name) for part in " ".join(each.cmdline()).split()):
                    return each
        return None

    def refusal(self):
        """Runs a start that must fail, and gives the one line that it prints."""
        done = self.run(self._command, "--port", self.port, *self.arguments, check=False, timeout=60)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
        return done.stderr

    def run(self, *arguments, check=True, env=None, **options):
        """Another `trimtab` command on the same site. Gives the finished process, with its output as text."""
        command = [self._trimtab, *map(str, arguments)]
        options = {"cwd": self._cwd, "timeout": 300} | options
        done = subprocess.run(command, env=self.env | (env or {}), capture_output=True, text=True, **options)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def token(self, role, name=None):
        return self.run("token", "create", "--role", role, "--name", name or role).stdout.strip()

    def client(self, path="", **options):
        """An httpx client that keeps cookies and follows redirects, as a browser does."""
        options = {"base_url": self.url + path, "follow_redirects": True, "timeout": 60, "trust_env": False} | options
        client = httpx.Client(**options)
        self._cleanup.callback(client.close)
        return client

    def api(self, token, **options):
        """Paths are relative to /api/v1/, as in `api.get("nodes/")`."""
        return self.client("/api/v1/", headers={"Authorization": f"Bearer {token}"}, **options)
