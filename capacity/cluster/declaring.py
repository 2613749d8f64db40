"""A `JobTask` and a workload for each task of a job."""

import hashlib
from typing import Any

from django.db.models import F

from capacity.cluster.models import Job, JobTask
from capacity.cluster.namesakes import adopt
from capacity.cluster.sites import Sites
from capacity.fleet.models import Kind, Workload
from capacity.nomad.client import Json
from capacity.nomad.groups import neighbours_memory_mib, phase_of, scaling_target_ratio
from capacity.nomad.heaps import heap_of
from capacity.nomad.jobs import tasks_of
from capacity.protocol import MAX_NAME_LENGTH

_SIZES = {
    "cpu_mhz": "CPU",
    "cores": "Cores",
    "memory_mib": "MemoryMB",
    "memory_max_mib": "MemoryMaxMB",
    "secrets_mib": "SecretsMB",
}
_MOST = 2**30  # Nomad takes asks that no node has and no column holds


def declare_tasks(jobs: list[tuple[Job, Json]], scheduler: Json | None) -> None:
    if not jobs:
        return
    changed = {row.pk for row, _ in jobs}
    known = {(each.job_id, each.group, each.name): each for each in JobTask.objects.all() if each.job_id in changed}
    new = []
    for row, job in jobs:
        for group, task in tasks_of(job):
            facts = _facts(job, group, task)
            if present := known.pop((row.pk, group["Name"], task["Name"]), None):
                update_task(present, facts)
            else:
                new.append(JobTask(job=row, group=group["Name"], name=task["Name"], **facts))
    for dropped in known.values():
        update_task(dropped, {"declared": False})
    if new:
        _create(new, Sites(scheduler))


def update_task(task: JobTask, facts: dict[str, Any]) -> None:
    """Sizing reads these, so a change outdates the advice."""
    if any(getattr(task, name) != value for name, value in facts.items()):
        vars(task).update(facts)
        task.save(update_fields=list(facts))
        Workload.objects.filter(pk=task.workload_id).update(revision=F("revision") + 1)


def _facts(job: Json, group: Json, task: Json) -> dict[str, Any]:
    resources, heap = task.get("Resources") or {}, heap_of(job, group, task)
    is_capped = str((task.get("Config") or {}).get("cpu_hard_limit")).lower() == "true"
    return {
        "declared": True,
        "driver": task["Driver"].replace("\0", ""),
        **{name: min(resources.get(key) or 0, _MOST) for name, key in _SIZES.items()},
        "phase": phase_of(task),
        "cpu_hard_limit": is_capped,
        "heap_bytes": heap.size_bytes,
        "heap_follows_memory": heap.follows_memory,
        "scaling_target_ratio": scaling_target_ratio(group),
        "neighbours_memory_mib": min(neighbours_memory_mib(group, task), _MOST),
    }


def _create(tasks: list[JobTask], sites: Sites) -> None:
    taken = set(JobTask.objects.values_list("workload__name", flat=True))
    others = set(Workload.objects.filter(job_task=None).values_list("name", flat=True))
    for task in tasks:
        vars(task).update(sites.task_fields(task))
        name, fields = _name(task, taken), sites.workload_fields(task, None)
        taken.add(name)
        adopted = adopt(name, fields["environment_id"]) if name in others else None
        task.workload = adopted or Workload(name=name, kind=Kind.NOMAD, **fields)
    Workload.objects.bulk_create([task.workload for task in tasks if task.workload.pk is None])
    JobTask.objects.bulk_create(tasks)


def _name(task: JobTask, taken: set[str]) -> str:
    """Ids may hold slashes, so two tasks can come to the same name."""
    parts = (task.job.namespace, task.job.nomad_id, task.group, task.name)
    name = "/".join(parts)
    if len(name) <= MAX_NAME_LENGTH and name not in taken:
        return name
    return f"{name[: MAX_NAME_LENGTH - 9]}~{hashlib.sha256(repr(parts).encode()).hexdigest()[:8]}"
