"""What allocations hold, where their jobs do not tell."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from django.db.models import F, QuerySet

from capacity.cluster.models import Allocation
from capacity.packing.model import Group, TaskAsk

Key = tuple[int, str]  # a job's id and a group's name


def live_allocations() -> QuerySet[Allocation]:
    """One that is told to stop is as good as gone."""
    return Allocation.objects.filter(ended_at=None, wanted=True, client__status="ready").order_by("id")


def unread_groups(counts: dict[Key, int]) -> Iterator[tuple[Key, Group]]:
    """Each is as large as its newest allocation."""
    allocations = live_allocations().filter(job__in={job_id for job_id, _ in counts}).select_related("job")
    for key, newest in {(each.job_id, each.group): each for each in allocations}.items():
        if key in counts:
            tasks = tuple(
                TaskAsk(f"{newest.job}/{newest.group}/{name}", held["cpu_mhz"], held["memory_mib"])
                for name, held in newest.resources.items()
            )
            yield key, Group(str(newest.job), newest.group, counts[key], tasks, is_unread=True)


def outgrown_asks(groups: Iterable[tuple[Key, Group]], client_ids: Collection[int]) -> dict[str, TaskAsk]:
    """By workload, what allocations of an older version hold, where their job now asks for more."""
    older = live_allocations().filter(job_version__lt=F("job__version"), job__type__in=("service", "system"))
    by_key, found = dict(groups), {}
    for job_id, name, client_id, resources in older.values_list("job", "group", "client", "resources"):
        if client_id in client_ids and (group := by_key.get((job_id, name))):
            for ask in group.tasks:
                if held := resources.get(ask.workload.removeprefix(f"{group.label}/")):
                    least = {size: min(getattr(ask, size), held[size]) for size in ("cpu_mhz", "cores", "memory_mib")}
                    if (old := replace(ask, **least)) != ask:
                        found[ask.workload] = old
    return found
