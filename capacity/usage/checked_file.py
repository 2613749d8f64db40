"""A usage file that has passed every check, with its rows still in the file's own columns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from capacity.sizing.samples import Ints
from capacity.usage.assembly import assemble
from capacity.usage.instances import RunRows
from capacity.usage.workloads import Usage, WorkloadUsage, look_alikes


@dataclass(frozen=True)
class CheckedFile:
    """A workload's samples are put together when asked for, so that advice never holds the file twice."""

    groups: list[tuple[tuple[str | None, str], list[RunRows]]]  # by environment and workload
    time: Ints
    quantities: dict[str, NDArray[Any]]
    remarks: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.groups)

    def __iter__(self) -> Iterator[WorkloadUsage]:
        return map(self.workload, range(len(self)))

    def workload(self, index: int) -> WorkloadUsage:
        (environment, name), runs = self.groups[index]
        return WorkloadUsage(name, environment, assemble(runs, self.time, self.quantities))

    @property
    def last_time(self) -> int:
        return int(self.time.max())

    def notes(self) -> list[str]:
        return [*self.remarks, *look_alikes([names for names, _ in self.groups])]

    def usage(self) -> Usage:
        return Usage(list(self), self.remarks)
