"""What new numbers would do, whether or not anyone has asked for them yet."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from capacity.fleet.models import Workload
from capacity.recommendations.presentation import ShownFinding, Sizing
from enforcement.changes import checks, offers
from enforcement.changes.concern import Concern
from enforcement.changes.lapsing import UNBEGUN_STATES
from enforcement.changes.models import Change, Route
from enforcement.changes.numbers import NAMES, Current, Numbers, lowered
from enforcement.changes.presentation import Line
from enforcement.changes.routes import driver_of
from enforcement.changes.routes.base import Disruption
from enforcement.changes.routes.job.basis import Resize
from enforcement.changes.routes.job.converting import Ask
from enforcement.changes.routes.job.patch import patch_of

RESOURCES = {"cpu": "CPU", "memory": "memory"}
RESERVATIONS = {"cpu_cores", "memory_bytes"}


@dataclass(frozen=True)
class WeighedConcern(Concern):
    overridden: bool = False


@dataclass
class Proposal:
    workload: Workload
    route: str
    numbers: Numbers
    change: Change | None = None

    @classmethod
    def of(cls, change: Change) -> Self:
        return cls(change.workload, change.route, change.numbers, change)

    @classmethod
    def advised(cls, workload: Workload, route: str = "", only: str = "") -> Self:
        route = route or offers.routes_for(workload)[0]
        return cls(workload, route, part_of(offers.acceptable_advice(workload, route), only))

    @cached_property
    def current(self) -> Current:
        return self.change.before if self.change else driver_of(self.route).current(self.workload)

    @cached_property
    def ask(self) -> Ask | None:
        if self.route != Route.JOB:
            return None
        if self.change:
            return Resize.of(self.change).ask
        return Ask.of(self.workload.job_task) if hasattr(self.workload, "job_task") else None

    @cached_property
    def lines(self) -> list[Line]:
        count, names = self.workload.instance_count, [name for name in NAMES if name in self.numbers]
        return [Line(name, self.current.get(name, []), self.numbers[name], count, self.ask) for name in names]

    @cached_property
    def disruption(self) -> Disruption:
        return driver_of(self.route).disruption(self.workload)

    @property
    def frees_capacity(self) -> bool:
        return bool(RESERVATIONS.intersection(lowered(self.numbers, self.current)))

    @property
    def risks(self) -> list[ShownFinding]:
        return Sizing(self.workload).risks

    @property
    def why_empty(self) -> str | None:
        if self.numbers:
            return None
        return driver_of(self.route).why_unavailable(self.workload) or "No advice for it can be accepted now."

    @cached_property
    def concerns(self) -> list[WeighedConcern]:
        """These read the workload's history, so no list shows them."""
        if not self.numbers or (self.change and self.change.state not in UNBEGUN_STATES):
            return []
        found = checks.concerns(self.workload, self.route, self.numbers)
        standing = checks.obstacles(self.change, found) if self.change else found
        return [WeighedConcern(**vars(each), overridden=each.blocks and each not in standing) for each in found]

    @property
    def obstacles(self) -> list[WeighedConcern]:
        return [concern for concern in self.concerns if concern.blocks and not concern.overridden]

    @property
    def patch(self) -> str | None:
        return patch_of(self.change) if self.change and self.route == Route.JOB else None


def part_of(numbers: Numbers, only: str) -> dict[str, float]:
    """`only` is one of `RESOURCES`, or empty for all."""
    return {name: value for name, value in numbers.items() if only in ("", NAMES[name].resource)}
