"""What the sampler needs from anything that holds a task."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from capacity.protocol import Kind, Limits, NomadTask


class GoneError(Exception):
    """The cgroup was removed, which is how most tasks end."""


class Spike(NamedTuple):
    """Memory that was held at some moment between two readings."""

    memory_bytes: int
    anon_bytes: int
    # The part of both that the source's page faults do not account for. Unless huge pages do, it was page cache.
    doubtful_bytes: int = 0
    cache_fell: bool = False

    def plus(self, anon_bytes: int) -> "Spike":
        return self._replace(memory_bytes=self.memory_bytes + anon_bytes, anon_bytes=self.anon_bytes + anon_bytes)


class Reading(NamedTuple):
    cpu_seconds: float | None = None  # a counter
    memory_bytes: int | None = None
    anon_bytes: int | None = None
    cache_bytes: int | None = None
    spike: Spike | None = None


class Contention(NamedTuple):
    """Counters that are read once per sample."""

    periods: int | None = None
    throttled_periods: int | None = None
    cpu_stall_microseconds: int | None = None
    memory_stall_microseconds: int | None = None


class Label(NamedTuple):
    workload: str
    kind: Kind
    version: str | None = None
    nomad: NomadTask | None = None


class Source(ABC):
    """The defaults stand for what only a cgroup can tell. Any reading may raise GoneError."""

    place: str  # differs for a cgroup that is made anew under the same path
    peak_bytes: int | None = None  # the highest that the kernel has shown, page cache included
    counts_huge_faults = False

    @abstractmethod
    def label(self) -> Label: ...

    @abstractmethod
    def members(self) -> set[int]: ...

    @abstractmethod
    def read(self, thorough: bool) -> Reading: ...

    @abstractmethod
    def open(self, known_peak_bytes: int | None, known_freed_bytes: int | None) -> None:
        """Starts reading. Only a peak above the known one is a spike; with None, only one that comes later."""

    @abstractmethod
    def close(self) -> None: ...

    def age_seconds(self) -> float:
        return 0

    def current_peak_bytes(self) -> int | None:
        return None

    def current_cpu_seconds(self) -> float | None:
        """The counter since the source was made. Like the peak, it can be read without `open`."""
        return None

    def freed_bytes(self) -> int | None:
        """A counter of the memory that page faults have brought and that is no longer held."""
        return None

    def contention(self) -> Contention:
        return Contention()

    def oom_kills(self) -> int | None:
        return None

    def parent_oom_kills(self) -> int | None:
        """A count that includes this source's kills and outlives it."""
        return None

    def limits(self) -> Limits:
        return Limits()
