from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from capacity.cluster.connection import is_configured
from capacity.fleet.models import Instance, Workload
from capacity.nomad.jobs import find_group
from capacity.nomad.resizing import goes_down, is_parent, why_not_resizable
from capacity.protocol import Vitals
from capacity.recommendations.models import Recommendation
from enforcement.changes.concern import Concern
from enforcement.changes.models import Change
from enforcement.changes.numbers import Current, Numbers, is_same, size_of
from enforcement.changes.routes.base import Disruption, Driver, Finished, Gate, Harmed, Progress, Stopped, Working
from enforcement.changes.routes.job import applying, undoing, watching
from enforcement.changes.routes.job.basis import Resize, basis_of
from enforcement.changes.routes.job.concerns import concerns
from enforcement.changes.routes.job.converting import Ask
from enforcement.changes.routes.job.lease import leased

_LIMIT = "memory_max_bytes"


class JobDriver(Driver):
    settable = ("cpu_cores", "memory_bytes", _LIMIT)

    def why_unavailable(self, workload: Workload) -> str | None:
        if not is_configured():
            return "Trimtab is not connected to Nomad. Set NOMAD_ADDR."
        if not _is_declared(workload):
            return f"{workload} is not a task of any job that Nomad has now."
        return why_not_resizable(workload.job_task.job.spec)

    def current(self, workload: Workload) -> Current:
        if not _is_declared(workload):
            return {}
        ask = Ask.of(workload.job_task)
        return {name: [value] for name, value in ask.numbers(ask.sizes).items()}

    def advised(self, workload: Workload, advice: Recommendation) -> Numbers:
        if not _is_declared(workload):
            return {}
        task = workload.job_task
        return Ask.of(task).advised(advice, cpu_is_capped=task.cpu_hard_limit or task.cores > 0)

    def normalised(self, workload: Workload, numbers: Numbers) -> Numbers:
        return Ask.of(workload.job_task).normalised(numbers)

    def hard_limit(self, workload: Workload, numbers: Numbers) -> tuple[list[int | None], int] | None:
        """Even a resize of CPU alone replaces allocations, and with them any other limit that the kernel holds."""
        if not _is_declared(workload):
            return None
        ask = Ask.of(workload.job_task)
        held = Instance.objects.running().filter(workload=workload).values_list("memory_limit_bytes", flat=True)
        limits = sorted({ask.limit_bytes(ask.sizes), *held}, key=lambda limit: size_of(_LIMIT, limit))
        new = ask.limit_bytes(ask.sized(numbers))
        return None if new is None or all(is_same(_LIMIT, limit, new) for limit in limits) else (limits, new)

    def concerns(self, workload: Workload, numbers: Numbers) -> list[Concern]:
        if reason := self.why_unavailable(workload):
            return [Concern(reason, blocks=True)]
        return concerns(workload.job_task, Ask.of(workload.job_task).sized(numbers))

    def disruption(self, workload: Workload) -> Disruption:
        if not _is_declared(workload):
            return Disruption.NONE
        job = workload.job_task.job.spec
        group = find_group(job, workload.job_task.group) or {}
        if is_parent(job) or not group.get("Count"):
            return Disruption.NEXT_RUN
        return Disruption.DOWNTIME if goes_down(job, group, workload.instance_count) else Disruption.ROLLING

    def basis(self, workload: Workload) -> Mapping[str, Any]:
        return basis_of(workload.job_task)

    def why_stale(self, change: Change) -> str | None:
        if not _is_declared(change.workload):
            return "Nomad no longer has this task."
        task, resize = change.workload.job_task, Resize.of(change)
        if task.oversubscribed != resize.ask.oversubscribed:
            return "Memory oversubscription has been switched since this was requested."
        return resize.why_moved(task.job.fingerprint, Ask.of(task).sizes, task.job.version)

    def exclusive(self, change_id: int) -> AbstractContextManager[Change | None]:
        return leased(change_id)

    def apply(self, change: Change, gate: Gate) -> Progress:
        return applying.apply(change, gate)

    def watch(self, change: Change) -> Harmed | Vitals | None:
        return watching.watch(change)

    def undo(self, change: Change) -> Working | Finished | Stopped:
        return undoing.undo(change)

    def undo_concerns(self, change: Change) -> list[Concern]:
        return undoing.undo_concerns(change)


def _is_declared(workload: Workload) -> bool:
    return hasattr(workload, "job_task") and workload.job_task.declared


DRIVER = JobDriver()
