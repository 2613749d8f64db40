"""What one allocation of a group takes of a resource, over time and when it starts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import numpy as np

from capacity.packing.model import Group, Phase, TaskAsk
from capacity.packing.usage import Amounts, Recording, Usage
from capacity.units import MIB

LASTING_PHASES = ("main", "sidecar")
Amount = Amounts | np.float32  # one number stands for every step


@dataclass(frozen=True)
class Demand:
    usage: Usage
    recording: Recording
    resource: Literal["cpu_cores", "memory_bytes"]

    def over_time(self, group: Group, mhz_per_core: float) -> Amount:
        return _of_allocation((task.phase, self._use(group, task, mhz_per_core)) for task in group.tasks)

    def at_start(self, group: Group, mhz_per_core: float) -> Amount:
        starting = (task for task in group.tasks if task.phase != "poststop")
        return _of_allocation((task.phase, np.float32(self._start(task, mhz_per_core))) for task in starting)

    def row_of(self, task: TaskAsk) -> int | None:
        """`None` if this resource of the task was never measured."""
        row = self.usage.rows.get(task.workload)
        return None if row is None or math.isnan(self.recording.peaks[row]) else row

    def known_share(self, group: Group, task: TaskAsk) -> float:
        """Of the steps; in the others, the task is taken to use its ask."""
        row = self.row_of(task)
        return 0 if row is None else self.recording.known_shares[row] if _always_runs(group, task) else 1

    def _use(self, group: Group, task: TaskAsk, mhz_per_core: float) -> Amount:
        row, ask = self.row_of(task), self._ask(task, mhz_per_core)
        if row is None:
            # A task that runs only before or after the others is often too brief to be sampled. The storm counts it.
            return np.float32(ask if task.phase in LASTING_PHASES else 0)
        return self.recording.of_service(row, ask) if _always_runs(group, task) else self.recording.of_runs(row)

    def _start(self, task: TaskAsk, mhz_per_core: float) -> float:
        learned: float | None = getattr(self.usage.starts.get(task.workload), self.resource, None)
        if learned is not None:
            return learned
        row = self.row_of(task)
        return self._ask(task, mhz_per_core) if row is None else self.recording.peaks[row]

    def _ask(self, task: TaskAsk, mhz_per_core: float) -> float:
        return task.memory_mib * MIB if self.resource == "memory_bytes" else task.cores or task.cpu_mhz / mhz_per_core


def _always_runs(group: Group, task: TaskAsk) -> bool:
    return group.type in ("service", "system") and task.phase in LASTING_PHASES


def _of_allocation(amounts: Iterable[tuple[Phase, Amount]]) -> Amount:
    """Sidecars run beside the other phases, which never overlap."""
    by_phase: dict[Phase, Amount] = {}
    for phase, amount in amounts:
        by_phase[phase] = by_phase[phase] + amount if phase in by_phase else amount
    sidecars = by_phase.pop("sidecar", None)
    largest: Amount = reduce(np.maximum, by_phase.values()) if by_phase else np.float32(0)
    return largest if sidecars is None else largest + sidecars
