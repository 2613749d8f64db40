"""What all managers do alike."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

CPU_PERIOD_MICROSECONDS = 100_000

ManagerKind = Literal["cgroup", "systemd", "docker"]
# In a manager's own words: files, properties or fields. Of those for one value, the first is the value itself.
Settings = dict[str, str]


class RefusedError(Exception):
    """All is as it was, for this reason."""


@dataclass(frozen=True)
class Runs:
    """What a manager remembers of runs that were too short for the agent to see."""

    restarts: int = 0
    last_was_killed: bool = False


class Manager(ABC):
    """Any call may raise OSError, or GoneError once the cgroup, unit or container no longer exists."""

    kind: ManagerKind
    name: str

    @abstractmethod
    def read(self) -> Settings: ...

    @abstractmethod
    def plan(self, field: str, amount: float, current: Settings) -> Settings:
        """The settings that stand for one value. Raises RefusedError if none would last."""

    @abstractmethod
    def write(self, settings: Settings) -> None: ...

    @abstractmethod
    def limit_bytes(self, settings: Settings) -> int | None:
        """The memory limit that any write through this manager gives the kernel, whatever else it is about."""

    def runs(self) -> Runs:
        return Runs()


def v1_shares(weight: float) -> int:
    """The inverse of how `Limits` shows shares."""
    return round(weight * 1024 / 100)
