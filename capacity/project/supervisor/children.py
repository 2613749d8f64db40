"""All the supervised programs together."""

import time
from collections.abc import Callable
from typing import Self

from capacity.errors import UserError
from capacity.project.supervisor.child import Child, Program

START_SECONDS = 120
STOP_SECONDS = 10
POLL_SECONDS = 0.02


class Children:
    def __init__(self) -> None:
        self._servers: list[Child] = []
        self._clients: list[Child] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Clients first, so that an agent's last report still finds the site, and a worker its broker.
        _stop(self._clients)
        _stop(self._servers)

    def start_server(self, program: Program) -> None:
        self._servers.append(_start(program))

    def start_client(self, program: Program) -> None:
        self._clients.append(_start(program))

    def wait_until(self, is_ready: Callable[[], bool], name: str) -> None:
        """A server that dies before it has ever answered would only die again."""
        deadline = time.monotonic() + START_SECONDS
        while not is_ready():
            for child in self._servers:
                if ending := child.ending():
                    raise UserError(f"the {child.program.name} {ending} while starting.")
            if time.monotonic() > deadline:
                raise UserError(f"the {name} did not answer within {START_SECONDS} s.")
            time.sleep(POLL_SECONDS)

    def keep_running(self) -> None:
        for child in self._servers + self._clients:
            child.keep_running()


def _start(program: Program) -> Child:
    try:
        return Child(program)
    except OSError as error:
        raise UserError(f"cannot start the {program.name}: {error}") from None


def _stop(children: list[Child]) -> None:
    for child in children:
        child.ask_to_stop()
    deadline = time.monotonic() + STOP_SECONDS
    while time.monotonic() < deadline and not all(child.ending() for child in children):
        time.sleep(POLL_SECONDS)
    for child in children:
        child.kill()
