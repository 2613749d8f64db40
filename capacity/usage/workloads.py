"""What a usage file holds, workload by workload."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from capacity.sizing.samples import Samples
from capacity.units import HOUR

_GONE_AFTER_SECONDS = HOUR


class WorkloadUsage(NamedTuple):
    name: str
    environment: str | None
    samples: Samples


@dataclass(frozen=True)
class Usage:
    workloads: Sequence[WorkloadUsage]  # never empty
    remarks: Sequence[str] = ()  # of the reader

    def __len__(self) -> int:
        return len(self.workloads)

    def __iter__(self) -> Iterator[WorkloadUsage]:
        return iter(self.workloads)

    @cached_property
    def rows(self) -> int:
        """A repeated row counts once."""
        return sum(len(workload.samples) for workload in self)

    @cached_property
    def first_time(self) -> int:
        return min(int(workload.samples.time.min()) for workload in self)

    @cached_property
    def last_time(self) -> int:
        return max(int(workload.samples.time.max()) for workload in self)

    @cached_property
    def end_time(self) -> int:
        return max(int((workload.samples.time + workload.samples.seconds).max()) for workload in self)

    def notes(self) -> Iterator[str]:
        """What may be a slip, though the file is valid. Show them to whoever gave the file."""
        yield from self.remarks
        yield from look_alikes([(each.environment, each.name) for each in self])

    def shifted(self, seconds: int) -> "Usage":
        moved = [workload._replace(samples=_shifted(workload.samples, seconds)) for workload in self]
        return replace(self, workloads=moved)


def look_alikes(names: list[tuple[str | None, str]]) -> Iterator[str]:
    """Among pairs of environment and workload."""
    kinds = {"workloads": {name for _, name in names}, "environments": {environment or "" for environment, _ in names}}
    for kind, spellings in kinds.items():
        first: dict[str, str] = {}
        for name in sorted(spellings):
            if (twin := first.setdefault(_likeness(name), name)) != name:
                yield f"{twin!r} and {name!r} look alike, but are read as two {kind}"


def _likeness(name: str) -> str:
    return "/".join(part.strip(" .,;") for part in normalize("NFKC", name).casefold().split("/"))


def running_at(samples: Samples, now: int) -> int:
    """How many instances the samples end with, unless they ended well before `now`."""
    last = np.searchsorted(samples.run, np.arange(len(samples.runs)), side="right") - 1
    ends = samples.time[last] + samples.seconds[last]
    if now - ends.max() > _GONE_AFTER_SECONDS:
        return 0
    return int((ends > samples.time[last].max()).sum())


def _shifted(samples: Samples, seconds: int) -> Samples:
    runs = [
        run if run.started_at is None else run._replace(started_at=run.started_at + seconds) for run in samples.runs
    ]
    return replace(samples, runs=runs, time=samples.time + seconds)
