"""A container's settings, through Docker's API. Docker takes 0 for "leave as it is", so it can never unset one."""

import errno
import json
import math
import socket
import time
from bisect import bisect_left
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from enforcement.agent.orders.amounts import CAP, MEMORY, NAMES, PROTECTION, WEIGHT
from enforcement.agent.orders.managers.base import (
    CPU_PERIOD_MICROSECONDS,
    Manager,
    RefusedError,
    Runs,
    Settings,
    v1_shares,
)
from enforcement.agent.source import GoneError

TIMEOUT_SECONDS = 20
PATIENCE_SECONDS = 0.5
_FIELDS = {
    MEMORY: ("Memory",),
    PROTECTION: ("MemoryReservation",),
    WEIGHT: ("CpuShares",),
    CAP: ("NanoCpus", "CpuQuota"),  # a container has one or the other
}
_SHARES = range(2, 262145)
_KILLED = 137


def _linear_weight(shares: int) -> int:
    return 1 + (shares - 2) * 9999 // 262142


def _curved_weight(shares: int) -> int:
    power = math.log2(shares)
    return math.ceil(10 ** ((power * power + 125 * power) / 612 - 7 / 34))


class Daemon:
    def __init__(self, socket_path: Path) -> None:
        self._socket_path = socket_path
        self._weight: Callable[[int], int] = _linear_weight
        self.meanwhile: Callable[[], None] = lambda: None  # called while an answer is late. It must not call Docker

    def learn_conversion(self, shares: int, weight: int | None) -> None:
        """Older and newer runtimes turn shares into a v2 weight differently. A running container shows how."""
        if shares in _SHARES and self._weight(shares) != weight:
            known = (each for each in (_linear_weight, _curved_weight) if each(shares) == weight)
            self._weight = next(known, self._weight)

    def v2_shares(self, weight: float) -> int:
        return _SHARES[bisect_left(_SHARES, weight, key=self._weight)]

    def call(self, path: str, body: object = None) -> Any:
        try:
            with closing(HTTPConnection("docker")) as connection:
                connection.sock = socket.socket(socket.AF_UNIX)
                connection.sock.settimeout(TIMEOUT_SECONDS)
                connection.sock.connect(str(self._socket_path))
                method, content = ("POST", json.dumps(body)) if body else ("GET", None)
                connection.request(method, path, content, {"Content-Type": "application/json"})
                self._await_answer(connection.sock)
                response = connection.getresponse()
                answer = json.loads(response.read())
        except (OSError, HTTPException, ValueError) as error:
            raise OSError(errno.EIO, f"Cannot reach Docker at {self._socket_path}: {error}") from error
        if response.status == 404:
            raise GoneError
        if response.status >= 300 or not isinstance(answer, dict):
            raise OSError(errno.EIO, f"Docker answered {response.status}: {answer}")
        return answer

    def _await_answer(self, channel: socket.socket) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        channel.settimeout(PATIENCE_SECONDS)
        while not _has_answer(channel):
            if time.monotonic() >= deadline:
                raise TimeoutError("timed out")
            self.meanwhile()
        channel.settimeout(TIMEOUT_SECONDS)


def _has_answer(channel: socket.socket) -> bool:
    with suppress(TimeoutError):
        channel.recv(1, socket.MSG_PEEK)
        return True
    return False


class Container(Manager):
    kind = "docker"

    def __init__(self, daemon: Daemon, identifier: str, is_v2: bool = True) -> None:
        self._daemon, self.name, self._is_v2 = daemon, identifier, is_v2

    def read(self) -> Settings:
        """Only these numbers are kept of the answer, which also holds the container's environment."""
        settings = self._daemon.call(f"/containers/{self.name}/json").get("HostConfig", {})
        names = ("MemorySwap", "CpuPeriod", *(name for names in _FIELDS.values() for name in names))
        return {name: str(settings.get(name) or 0) for name in names}

    def setting_for(self, field: str, current: Settings) -> str | None:
        """None for a value that the container was given none of."""
        return next((name for name in _FIELDS[field] if int(current[name]) > 0), None)

    def plan(self, field: str, amount: float, current: Settings) -> Settings:
        name = self.setting_for(field, current) or ""
        if name == "CpuQuota":
            return {name: str(round(amount * (int(current["CpuPeriod"]) or CPU_PERIOD_MICROSECONDS)) or -1)}
        if not amount:
            raise RefusedError(f"Docker cannot lift a container's {NAMES[field]}. Create the container without one.")
        if field == MEMORY:
            # The container keeps its allowance of swap.
            with_swap = int(current["MemorySwap"])
            moved = with_swap + int(amount) - int(current[name]) if with_swap > 0 else with_swap
            return {name: str(amount), "MemorySwap": str(moved)}
        if field == WEIGHT:
            return {name: str(self._daemon.v2_shares(amount) if self._is_v2 else v1_shares(amount))}
        return {name: str(round(amount * 1e9) if field == CAP else amount)}

    def write(self, settings: Settings) -> None:
        self._daemon.call(f"/containers/{self.name}/update", {name: int(value) for name, value in settings.items()})

    def limit_bytes(self, settings: Settings) -> int | None:
        return max(int(settings["Memory"]), 0) or None

    def runs(self) -> Runs:
        container = self._daemon.call(f"/containers/{self.name}/json")
        return Runs(container.get("RestartCount", 0), container.get("State", {}).get("ExitCode") == _KILLED)
