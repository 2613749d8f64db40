"""What the job, as last synced, says against new sizes."""

from collections import defaultdict
from collections.abc import Iterator

from capacity.cluster.models import Allocation, Client, JobTask
from capacity.nomad.client import Json
from capacity.nomad.fitting import Holder, cores_asked, needs_room, why_last_core
from capacity.nomad.jobs import find_group
from capacity.nomad.limits import why_starved
from capacity.nomad.resizing import Place, Sizes, group_reservation, is_parent, resized
from capacity.units import format_cores
from enforcement.changes.concern import Concern
from enforcement.changes.routes.job.converting import Ask


def concerns(task: JobTask, new: Sizes) -> list[Concern]:
    ask, job = Ask.of(task), task.job.spec
    before = find_group(job, task.group) or {}
    after = find_group(resized(job, Place(task.group, task.name), new), task.group) or {}
    found = [*_of_memory(task, ask, new), *_of_cpu(task, ask, new), *_of_stages(before, after, ask.sizes, new)]
    if ask.oversubscribed and (reason := why_starved(after)):
        found.append(Concern(reason, blocks=True))
    if needs_room(job, ask.sizes, new) and (reason := _why_last_core(task, after)):
        found.append(Concern(reason, blocks=True))
    return found if is_parent(job) else [*found, *_of_rollout(task, after)]


def _why_last_core(task: JobTask, group: Json) -> str | None:
    job = task.job.spec
    if not cores_asked(group):
        return None
    holders: dict[int, list[Holder]] = defaultdict(list)
    rows = Allocation.objects.filter(ended_at=None).values_list("client", "job", "group", "resources")
    for client_id, job_id, name, resources in rows:
        is_own = (job_id, name) == (task.job_id, task.group) and not is_parent(job)
        holders[client_id].append(Holder(sum(each["cores"] for each in resources.values()), is_own))
    return why_last_core(job, group, ((spec, holders[pk]) for pk, spec in Client.objects.values_list("pk", "spec")))


def _of_memory(task: JobTask, ask: Ask, new: Sizes) -> Iterator[Concern]:
    old = ask.sizes
    if task.heap_follows_memory and new.memory_mib < old.memory_mib:
        yield Concern("Its heap is derived from NOMAD_MEMORY_LIMIT, so a lower reservation shrinks the heap too.")
    if ask.oversubscribed and not old.memory_max_mib and new.memory_max_mib == old.memory_mib:
        yield Concern(f"It also gets memory_max = {new.memory_max_mib}, so that its hard limit stays as it is.")
    if not ask.oversubscribed and new.memory_max_mib != old.memory_max_mib:
        yield Concern("Its memory_max has no effect now, but rises too, since Nomad takes none below memory.")


def _of_cpu(task: JobTask, ask: Ask, new: Sizes) -> Iterator[Concern]:
    if not (new.cores < ask.sizes.cores or (task.cpu_hard_limit and new.cpu_mhz < ask.sizes.cpu_mhz)):
        return
    cores = format_cores(ask.numbers(new)["cpu_cores"] or 0)
    cause = "It runs on its own cores alone" if new.cores else "It sets cpu_hard_limit"
    yield Concern(f"{cause}, so it can never use more than {cores} cores, not even while it starts.")


def _of_stages(before: Json, after: Json, old: Sizes, new: Sizes) -> Iterator[Concern]:
    for size, word in (("cpu_mhz", "CPU"), ("memory_mib", "memory")):
        freed = group_reservation(before, size) - group_reservation(after, size)
        if freed < getattr(old, size) - getattr(new, size) > 0:
            share = "only part of that" if freed else "no"
            yield Concern(
                f"This frees {share} {word}, since its group reserves as much for tasks that run at other times."
            )


def _of_rollout(task: JobTask, group: Json) -> Iterator[Concern]:
    if others := [each["Name"] for each in group["Tasks"] if each["Name"] != task.name]:
        yield Concern(f"Nomad replaces whole allocations, so this also restarts {', '.join(others)}.")
    update = group.get("Update") or {}
    if update.get("Canary") and update.get("MaxParallel"):
        who = "Nomad promotes them, as the job says" if update.get("AutoPromote") else "You must promote them in Nomad"
        yield Concern(f"The job starts canaries first. {who}. Trimtab never does.")
