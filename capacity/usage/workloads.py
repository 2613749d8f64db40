"""What a usage file holds, workload by workload."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from capacity.sizing.samples import Samples


class WorkloadUsage(NamedTuple):
    name: str
    environment: str | None
    samples: Samples


@dataclass(frozen=True)
class Usage:
    workloads: Sequence[WorkloadUsage]  # never empty
    ignored_columns: Sequence[str] = ()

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

    def shifted(self, seconds: int) -> "Usage":
        moved = [workload._replace(samples=_shifted(workload.samples, seconds)) for workload in self]
        return replace(self, workloads=moved)


def _shifted(samples: Samples, seconds: int) -> Samples:
    runs = [
        run if run.started_at is None else run._replace(started_at=run.started_at + seconds) for run in samples.runs
    ]
    return replace(samples, runs=runs, time=samples.time + seconds)
