"""What a plan is worked out from, however its nodes are run."""

import math
from dataclasses import dataclass, field, replace

from capacity.fleet.models import Workload
from capacity.packing.model import Fleet, TaskAsk
from capacity.recommendations.models import Maturity, Verdict
from capacity.units import MIB


@dataclass
class Snapshot:
    fleet: Fleet
    environment_ids: list[int]
    workloads: dict[str, Workload] = field(default_factory=dict)  # by `TaskAsk.workload`, as is `advised`
    advised: dict[str, TaskAsk] = field(default_factory=dict)
    caveats: list[str] = field(default_factory=list)

    @property
    def advice_caveats(self) -> list[str]:
        count = sum(not _may_shrink(workload) for workload in self.workloads.values())
        why = "their advice is not ready, or they are snoozed or excluded"
        return [f"{count} of {len(self.workloads)} workloads ask no less than today, since {why}."] if count else []


def advised_ask(task: TaskAsk, workload: Workload, mhz_per_core: float | None, *, is_capped: bool = False) -> TaskAsk:
    """Only what could be approved: advice to shrink needs its six days."""
    advice = getattr(workload, "recommendation", None)
    if not advice or advice.verdict in (Verdict.SNOOZED, Verdict.EXCLUDED):
        return task
    cores = advice.cpu_limit_cores if is_capped or task.cores else advice.cpu_cores
    numbers = {
        "cores": task.cores and whole(cores),
        "cpu_mhz": not task.cores and whole(cores and mhz_per_core and cores * mhz_per_core),
        "memory_mib": whole(advice.memory_bytes and advice.memory_bytes / MIB),
        "memory_limit_mib": whole(advice.hard_limit_bytes and advice.hard_limit_bytes / MIB),
    }
    least = dict.fromkeys(numbers, 0) if _may_shrink(workload) else {name: getattr(task, name) or 0 for name in numbers}
    return replace(task, **{name: value for name, value in numbers.items() if value > least[name]})  # type: ignore[arg-type]


def whole(amount: float | None) -> int:
    """Up, but not for the error of a division."""
    return math.ceil(round(amount or 0, 6))


def _may_shrink(workload: Workload) -> bool:
    advice = getattr(workload, "recommendation", None)
    return bool(
        advice and advice.maturity == Maturity.READY and advice.verdict not in (Verdict.SNOOZED, Verdict.EXCLUDED)
    )
