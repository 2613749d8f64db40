"""What the workflow asks of a way to make changes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar

from capacity.fleet.models import Workload
from capacity.protocol import Vitals
from capacity.recommendations.models import Recommendation
from enforcement.changes.concern import Concern
from enforcement.changes.models import Change, State
from enforcement.changes.numbers import Current, Numbers


class Disruption(Enum):
    NONE = "Nothing restarts."
    NEXT_RUN = "Nothing restarts. It applies from the next run on."
    ROLLING = "Its allocations are replaced, a few at a time."
    DOWNTIME = "Its allocations are all replaced at once, so the service goes down for a moment."


@dataclass(frozen=True)
class Working:
    """Ask again later."""

    doing: str = ""


@dataclass(frozen=True)
class Finished:
    reason: str


@dataclass(frozen=True)
class Stopped:
    """`refused` and `stale` promise that nothing was written. Of an undo, the state is always `rollback_failed`."""

    state: State
    reason: str


@dataclass(frozen=True)
class Harmed:
    """Take it back. Only a fault of the numbers keeps them from being advised again."""

    reason: str
    blames_numbers: bool = True


Progress = Working | Finished | Stopped | Harmed
# Call it just before each write. None lets the write go ahead; anything else is to be returned in its place.
Gate = Callable[[], Working | Stopped | None]


class Driver(ABC):
    """Only `apply`, `watch`, `undo` and `undo_concerns` may call out. Any of them can run twice, or be killed."""

    settable: ClassVar[tuple[str, ...]]  # of `numbers.NAMES`

    @abstractmethod
    def why_unavailable(self, workload: Workload) -> str | None: ...

    @abstractmethod
    def current(self, workload: Workload) -> Current:
        """For each settable number that is not of a boost."""

    @abstractmethod
    def advised(self, workload: Workload, advice: Recommendation) -> Numbers:
        """As `normalised` would give them, changed or not. It makes no query beyond `workload.job_task`."""

    @abstractmethod
    def normalised(self, workload: Workload, numbers: Numbers) -> Numbers:
        """Rounded to what can be written. Raises UserError for what cannot."""

    @abstractmethod
    def hard_limit(self, workload: Workload, numbers: Numbers) -> tuple[list[int | None], int] | None:
        """The memory limits in force, lowest first, and the one that these numbers put in their place, if they do."""

    @abstractmethod
    def concerns(self, workload: Workload, numbers: Numbers) -> list[Concern]:
        """Those of this route. What history says against the numbers is checked for every route alike."""

    @abstractmethod
    def disruption(self, workload: Workload) -> Disruption:
        """It makes no query beyond `workload.job_task.job`."""

    @abstractmethod
    def basis(self, workload: Workload) -> Mapping[str, Any]:
        """What a request rests on besides the current numbers. It begins `Change.ledger`."""

    @abstractmethod
    def why_stale(self, change: Change) -> str | None:
        """Of a change that has not begun."""

    @abstractmethod
    def exclusive(self, change_id: int) -> AbstractContextManager[Change | None]:
        """The change, read afresh, with nobody else driving it. `None` if somebody is."""

    @abstractmethod
    def apply(self, change: Change, gate: Gate) -> Progress:
        """Calls `change.mark_written()` before its first write can have any effect."""

    @abstractmethod
    def watch(self, change: Change) -> Harmed | Vitals | None:
        """What the route sees and agents' samples may not: harm, or kills and restarts since the change."""

    @abstractmethod
    def undo(self, change: Change) -> Working | Finished | Stopped:
        """Puts back the old numbers and nothing else."""

    @abstractmethod
    def undo_concerns(self, change: Change) -> list[Concern]:
        """For the preview: whether the old numbers would still fit. None of these stops an undo."""
