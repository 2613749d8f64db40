"""What the sampler notes about the few workloads that a hold or a watch names. Times are seconds since boot."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from capacity.protocol import Sample
from enforcement.agent.instance import Instance

SightingKind = Literal["start", "sample", "end"]


class Sighting(NamedTuple):
    kind: SightingKind
    instance: Instance
    uptime: float
    sample: Sample | None = None


class Sightings(NamedTuple):
    """Since they were last taken, by workload."""

    news: dict[str, list[Sighting]]
    instances: dict[str, list[Instance]]  # that are running
    host_kills: int  # ever
    stray_kills: int  # ever, that no known instance accounts for


class Following:
    def __init__(self) -> None:
        self.workloads: set[str] = set()
        self.is_eager = False  # whether a start is worth looking for every second
        self.stray_kills = 0
        self._news: dict[str, list[Sighting]] = {}

    def note(self, sighting: Sighting) -> None:
        self._news.setdefault(sighting.instance.workload, []).append(sighting)

    def take(self, instances: Iterable[Instance], host_kills: int, is_wanted: Callable[[str], bool]) -> Sightings:
        news = {workload: self._news.pop(workload) for workload in list(self._news) if is_wanted(workload)}
        sightings = Sightings(news, {}, host_kills, self.stray_kills)
        for instance in instances:
            if instance.workload in self.workloads and is_wanted(instance.workload):
                sightings.instances.setdefault(instance.workload, []).append(instance)
        return sightings
