"""One supervised program, in a process group that cannot outlive its supervisor."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

log = logging.getLogger("trimtab")

FIRST_DELAY_SECONDS = 1
MAX_DELAY_SECONDS = 30
STABLE_SECONDS = 60
# Leads the group. Its input closes when the supervisor ends, even by kill -9, on macOS as on Linux.
GUARD = ("/bin/sh", "-c", "read -r never; kill -s KILL 0")


@dataclass(frozen=True)
class Program:
    """`environment` adds to the supervisor's own. Secrets go there, since anyone can read a command line."""

    name: str
    command: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    hide_stdout: bool = False


def python_module(module: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", module, *arguments]


class Child:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._delay_seconds = FIRST_DELAY_SECONDS
        self._start()

    def _start(self) -> None:
        self._started_at = time.monotonic()
        self._restart_at: float | None = None
        self._guard = subprocess.Popen(GUARD, stdin=subprocess.PIPE, process_group=0)
        self._process = subprocess.Popen(
            self.program.command,
            env={**os.environ, **self.program.environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if self.program.hide_stdout else None,
            process_group=self._guard.pid,
            umask=0o077,
        )

    def ending(self) -> str | None:
        """How it ended, or None while it runs."""
        status = self._process.poll()
        if status is None:
            return None
        return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"

    def keep_running(self) -> None:
        if self._restart_at is None:
            if ending := self.ending():
                self._restart_later(ending)
        elif time.monotonic() >= self._restart_at:
            try:
                self._start()
            except OSError as error:
                self._restart_later(f"cannot start ({error})")

    def _restart_later(self, reason: str) -> None:
        self.kill()
        now = time.monotonic()
        if now - self._started_at >= STABLE_SECONDS:
            self._delay_seconds = FIRST_DELAY_SECONDS
        log.warning("The %s %s. Restarting it in %d s.", self.program.name, reason, self._delay_seconds)
        self._restart_at = now + self._delay_seconds
        self._delay_seconds = min(2 * self._delay_seconds, MAX_DELAY_SECONDS)

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def kill(self) -> None:
        """Ends whatever is left of the group, such as a web worker that still holds the port."""
        if self._guard.returncode is not None:
            return
        # Until the guard is reaped, no other group can have its number. macOS refuses to signal a group of zombies.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._guard.pid, signal.SIGKILL)
        self._process.wait()
        self._guard.communicate()
