"""Numbers that hurt when they were tried, so that they are not advised again."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import F

from capacity.fleet.models import Workload
from capacity.project.celery import run_soon
from capacity.recommendations.models import Setback
from capacity.sizing.advice import Tried


def remember_setback(workload: Workload, number: str, harmful: float, safe: float | None, reason: str) -> None:
    facts = {"workload": workload, "number": number, "harmful": harmful}
    if Setback.objects.remembered().filter(**facts).exists():
        return
    Setback.objects.create(**facts, safe=safe, reason=reason)
    Workload.objects.filter(pk=workload.pk).update(revision=F("revision") + 1)
    run_soon("capacity.recommendations.tasks.refresh")


def tried_by_workload(workload_ids: Sequence[int]) -> dict[int, tuple[Tried, ...]]:
    tried: dict[int, tuple[Tried, ...]] = defaultdict(tuple)
    for setback in Setback.objects.remembered().filter(workload__in=workload_ids):
        tried[setback.workload_id] += (Tried(setback.number, setback.harmful, setback.safe),)
    return tried
