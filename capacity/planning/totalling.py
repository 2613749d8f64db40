"""Keeping the daily totals in step with history and the inventory."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Count, F, Sum

from capacity.history.days import first_day_kept
from capacity.history.models import Summary
from capacity.planning.daily import DailyTotal
from capacity.planning.day_sums import sum_day
from capacity.project.celery import for_at_most
from capacity.recommendations.totals import workloads_with_advice

KEPT_DAYS = 90
Day = tuple[int, int]  # and its environment


def refresh_totals(environment_ids: Sequence[int], seconds: float) -> int:
    """Sums up the closed days whose summaries have changed, the latest first. Gives how many it had no time for."""
    sources = _sources(environment_ids)
    kept = DailyTotal.objects.filter(environment__in=environment_ids, day__gte=first_day_kept(KEPT_DAYS))
    stored = {(day, pk): source for day, pk, source in kept.values_list("day", "environment", "source")}
    outdated = sorted((key for key in {*sources, *stored} if sources[key] != stored.get(key, "")), reverse=True)
    left = len(outdated)
    for day, pk in for_at_most(seconds, outdated):
        total = DailyTotal(environment_id=pk, day=day, source=sources[day, pk], blob=sum_day(pk, day).to_bytes())
        _save([total], "source", "blob")
        left -= 1
    return left


def _sources(environment_ids: Sequence[int]) -> dict[Day, str]:
    """A summary is never changed, only replaced by one with a new id."""
    closed = Summary.objects.filter(day__gte=first_day_kept(KEPT_DAYS), day__lt=first_day_kept(0))
    sources: dict[Day, str] = defaultdict(str)
    for owner in ("series__workload__environment", "series__node__environment"):
        days = closed.filter(**{f"{owner}__in": environment_ids}).values_list("day", owner)
        for day, pk, count, id_sum in days.annotate(Count("id"), Sum("id")):
            sources[day, pk] += f"{count}:{id_sum} "
    return sources


def note_asks() -> None:
    """Raises today's peaks to what is asked now."""
    today = first_day_kept(0)
    rows = {row.environment_id: row for row in DailyTotal.objects.filter(day=today)}
    peaks = []
    environments = workloads_with_advice().order_by().values_list("environment")
    count = F("instance_count")
    asks = environments.annotate(cores=Sum(F("cpu_ask_cores") * count), amount=Sum(F("memory_asked_bytes") * count))
    for pk, cores, amount in asks:
        so_far = rows.get(pk, DailyTotal())
        peak = DailyTotal(environment_id=pk, day=today)
        peak.cpu_asked_cores = _highest(so_far.cpu_asked_cores, cores)
        peak.memory_asked_bytes = _highest(so_far.memory_asked_bytes, amount)
        peaks.append(peak)
    _save(peaks, "cpu_asked_cores", "memory_asked_bytes")


def drop_old_totals() -> None:
    DailyTotal.objects.filter(day__lt=first_day_kept(KEPT_DAYS)).delete()


def _highest(*amounts: float | None) -> float | None:
    return max((amount for amount in amounts if amount is not None), default=None)


def _save(totals: list[DailyTotal], *fields: str) -> None:
    unique = ["environment", "day"]
    DailyTotal.objects.bulk_create(totals, update_conflicts=True, unique_fields=unique, update_fields=fields)
