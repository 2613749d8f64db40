"""Resizes that a later deploy has undone. From the database alone."""

from collections.abc import Iterator

from enforcement.changes.models import Change, Route
from enforcement.changes.routes.job.basis import Resize
from enforcement.changes.routes.job.converting import Ask
from enforcement.changes.routes.job.writing import Write
from enforcement.changes.succession import standing


def undone_by_deploy() -> Iterator[tuple[Change, str]]:
    changes = Change.objects.filter(route=Route.JOB, in_force=True, workload__job_task__isnull=False)
    for change in changes.select_related("workload__job_task__job").defer("workload__job_task__job__spec"):
        task, written = change.workload.job_task, Write(change).written
        if not written or change.is_rolling_back or task.job.modify_index <= written.job_index:
            continue
        if not Resize.of(change).holds_in(sizes := Ask.of(task).sizes) and not _is_written_over(change):
            advice = "Put the patch in the job file, or deploy with `nomad job run -preserve-resources`."
            yield change, f"Version {task.job.version} of the job set {sizes}, which undid this resize. {advice}"


def _is_written_over(change: Change) -> bool:
    """Also in a `memory_max` that came with its numbers, and is not among them."""
    newer = standing(Change.objects.filter(route=Route.JOB, workload=change.workload_id, pk__gt=change.pk))
    return any(Resize.of(each).edits.keys() & Resize.of(change).edits.keys() for each in newer)
