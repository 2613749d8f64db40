"""The work of each second. It touches neither the network nor the disk."""

import threading
from collections.abc import Callable
from typing import NamedTuple

from capacity.protocol import Running, Sample, Track
from enforcement.agent.census import Census
from enforcement.agent.clock import Clock
from enforcement.agent.discovery import Discovery
from enforcement.agent.following import Following, Sighting, SightingKind, Sightings
from enforcement.agent.host import Host
from enforcement.agent.instance import Instance
from enforcement.agent.lineage import Past
from enforcement.agent.series import Series, rounded_cores

SCAN_SECONDS = 3
# Readings further apart than this, as after a suspend, have a gap between them.
MAX_PAUSE_SECONDS = 5
MOST_KILL_COUNTS = 5  # in one second


class News(NamedTuple):
    started: bool
    changed: bool  # an end, a kill or another limit


class Harvest(NamedTuple):
    """Closed samples, still in seconds since boot, and the state that goes with them."""

    booted_at: int
    tracks: list[Track]
    host: list[Sample]
    pasts: dict[str, Past]


class Sampler:
    """Its public methods may be called from any thread."""

    def __init__(self, discovery: Discovery | None, clock: Clock, host: Host, pasts: dict[str, Past]) -> None:
        self._clock, self._host = clock, host
        self._census = Census(discovery, clock, host, pasts)
        self.following = Following()
        self._lock = threading.Lock()
        self._second = self._next_scan = int(clock.uptime())
        self._ended: list[Instance] = []
        self._host_series = Series(self._second, self._second, clock.booted_at)
        self._host_samples: list[Sample] = []
        self._host_kills = host.oom_kills(clock.uptime())

    def tick(self) -> News:
        with self._lock:
            self._clock.adjust()
            previous, second = self._second, int(self._clock.uptime())
            self._second = second
            if second - previous > MAX_PAUSE_SECONDS:
                self._leave_gap()
            for instance in self._census.instances.values():
                instance.observe(second)
            self._observe_host()
            had_kills = self._count_kills()
            has_changed = self._close_samples()
            new = []
            if had_kills or has_changed or second >= self._next_scan or self.following.is_eager:
                self._next_scan = second + SCAN_SECONDS
                new = self._census.scan()
                for instance in new:
                    self._note("start", instance)
                if any(each.is_gone for each in self._census.instances.values()):
                    self._count_kills()  # it may have been killed since they were counted
                has_changed |= self._close_samples()
            return News(bool(new), has_changed)

    def reread_limits(self, key: str) -> None:
        with self._lock:
            if instance := self.find(key):
                self._close_sample(instance, reread_limits=True)

    def find(self, key: str) -> Instance | None:
        return next((each for each in self.instances() if each.key == key), None)

    def instances(self) -> list[Instance]:
        return list(self._census.instances.values())

    def sightings(self, is_wanted: Callable[[str], bool]) -> Sightings:
        with self._lock:
            return self.following.take(self._census.instances.values(), self._host_kills, is_wanted)

    def running(self) -> list[Running]:
        with self._lock:
            return [instance.running() for instance in self._census.instances.values()]

    def host_use(self) -> tuple[float | None, int | None]:
        return rounded_cores(self._host_series.cpu_cores, self._host.cpu_cores), self._host_series.memory_bytes

    def flush(self) -> None:
        with self._lock:
            self._close_all()

    def harvest(self) -> Harvest | None:
        with self._lock:
            booted_at = self._clock.booted_at
            instances, self._ended = [*self._ended, *self._census.instances.values()], []
            tracks = [track for instance in instances for track in instance.take_tracks(booted_at)]
            host, self._host_samples = self._host_samples, []
            return Harvest(booted_at, tracks, host, self._census.pasts()) if tracks or host else None

    def _observe_host(self) -> None:
        is_due = self._second >= self._host_series.due
        self._host_series.add(self._host.read(is_due), self._clock.uptime(), self._second)
        if is_due:
            self._close_host_sample()

    def _close_host_sample(self) -> None:
        if sample := self._host_series.close(self._clock.booted_at, self._host.cpu_cores, [None] * 3, None):
            self._host_samples.append(sample)

    def _count_kills(self) -> bool:
        """One counter for the whole machine tells when the tasks' own are worth reading."""
        before, self._host_kills = self._host_kills, self._host.oom_kills(self._clock.uptime())
        if self._host_kills <= before:
            return False
        instances = self._census.instances.values()
        # A kill that a task has counted and the machine not yet would be taken from one that vanished.
        for _ in range(MOST_KILL_COUNTS):
            for instance in instances:
                instance.count_kills()
            counted, self._host_kills = self._host_kills, self._host.oom_kills(self._clock.uptime())
            if self._host_kills == counted:
                break
        # A removed cgroup takes its count with it. Kills that no other task owns up to go to those that vanished.
        unclaimed = max(self._host_kills - before - sum(each.unreported_kills for each in instances), 0)
        suspects = sorted(filter(Instance.may_have_been_killed, instances), key=Instance.fullness, reverse=True)
        for suspect in suspects[:unclaimed]:
            suspect.unreported_kills = 1
        if self.following.workloads:
            self.following.stray_kills += max(unclaimed - len(suspects), 0)
        return True

    def _close_samples(self) -> bool:
        """Returns whether an instance ended, had a process killed or got other limits."""
        second, is_news = self._second, False
        for instance in list(self._census.instances.values()):
            if instance.has_ended or instance.unreported_kills:
                is_news = True
            elif second < instance.series.due:
                continue
            limits = instance.limits
            self._close_sample(instance)
            is_news |= instance.limits is not limits and instance.limits != limits
            if instance.has_ended:
                self._note("end", instance)
                self._census.retire(instance)
                self._ended.append(instance)
        return is_news

    def _close_sample(self, instance: Instance, reread_limits: bool = False) -> None:
        if sample := instance.close_sample(reread_limits):
            self._note("sample", instance, sample)

    def _note(self, kind: SightingKind, instance: Instance, sample: Sample | None = None) -> None:
        if instance.workload in self.following.workloads:
            self.following.note(Sighting(kind, instance, self._clock.uptime(), sample))

    def _close_all(self) -> None:
        for instance in self._census.instances.values():
            self._close_sample(instance)
        self._close_host_sample()

    def _leave_gap(self) -> None:
        self._close_all()
        for series in (self._host_series, *(instance.series for instance in self._census.instances.values())):
            series.resume(self._second, self._clock.booted_at)
