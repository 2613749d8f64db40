"""What a plan is worked out from, however its nodes are run."""

from dataclasses import dataclass, field, replace

from capacity.cluster.models import JobTask
from capacity.fleet.models import Workload
from capacity.nomad.resizing import why_not_resizable
from capacity.packing.model import PLAIN_MHZ_PER_CORE, Fleet, TaskAsk
from capacity.recommendations.models import Maturity, Recommendation, Verdict
from capacity.units import MIB, rounded_up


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
        why = "their advice is not ready, they are snoozed or excluded, or Trimtab cannot resize their job"
        return [f"{count} of {len(self.workloads)} workloads ask no less than today, since {why}."] if count else []


def advised_ask(task: TaskAsk, workload: Workload, row: JobTask | None = None) -> TaskAsk:
    """Only what could be approved: advice to shrink needs its six days. `row` is of a task in Nomad."""
    advice = getattr(workload, "recommendation", None)
    if not advice or advice.verdict in (Verdict.SNOOZED, Verdict.EXCLUDED):
        return task
    mhz_per_core, secrets_mib = (row.mhz_per_core, row.secrets_mib) if row else (PLAIN_MHZ_PER_CORE, 0)
    cores = advice.cpu_limit_cores if task.cores or (row and row.cpu_hard_limit) else advice.cpu_cores
    numbers = {
        "cores": task.cores and whole(cores),
        "cpu_mhz": not task.cores and whole(cores and mhz_per_core and cores * mhz_per_core),
    }
    if limit := advice.hard_limit_bytes:
        numbers["memory_mib"] = whole(min(_reservation_bytes(advice, row) or limit, limit) / MIB) + secrets_mib
        numbers["memory_limit_mib"] = whole(limit / MIB) + secrets_mib
    least = dict.fromkeys(numbers, 0) if _may_shrink(workload) else {name: getattr(task, name) or 0 for name in numbers}
    return replace(task, **{name: value for name, value in numbers.items() if value > least[name]})  # type: ignore[arg-type]


def _reservation_bytes(advice: Recommendation, row: JobTask | None) -> int | None:
    """Only Nomad's oversubscription reserves less than the limit. Advice with one number is of the limit alone."""
    if not row or not row.oversubscribed:
        return None
    if advice.memory_max_bytes:
        return advice.memory_bytes
    return row.memory_mib * MIB if row.memory_max_mib else None


def whole(amount: float | None) -> int:
    return rounded_up(amount or 0)


def _may_shrink(workload: Workload) -> bool:
    advice, row = getattr(workload, "recommendation", None), getattr(workload, "job_task", None)
    if row and why_not_resizable(row.job.spec):
        return False
    return bool(
        advice and advice.maturity == Maturity.READY and advice.verdict not in (Verdict.SNOOZED, Verdict.EXCLUDED)
    )
