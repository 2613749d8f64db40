"""From stored digests to stored recommendations."""

import logging
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from django.db import connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from capacity.fleet.models import Kind, Workload
from capacity.recommendations.advising import context_of, digest_blobs
from capacity.recommendations.models import Recommendation, Verdict
from capacity.recommendations.setbacks import tried_by_workload
from capacity.sizing.advice import Advice, Use
from capacity.sizing.advise import advise
from capacity.sizing.digest import Digest

logger = logging.getLogger(__name__)

ADVISED = ["cpu_cores", "cpu_limit_cores", "memory_bytes", "memory_max_bytes", "reasons"]


def outdated_workloads() -> QuerySet[Workload]:
    """Those whose ask, history or settings have moved, and once a day all of them, since old peaks leave the window."""
    now = timezone.now()
    current = Q(recommendation__revision=F("revision"), recommendation__computed_at__gt=now - timedelta(days=1))
    awake = Q(recommendation__verdict=Verdict.SNOOZED, settings__snoozed_until__lte=now)
    return Workload.objects.filter(~current | awake).order_by(F("recommendation__computed_at").asc(nulls_first=True))


def refresh_workloads(ids: Sequence[int], node_memory: Mapping[int, int]) -> None:
    """`node_memory` is as `largest_nodes` gives it."""
    now = timezone.now()
    # Read before their digests, so that at worst the advice is newer than its revision says.
    chosen = Workload.objects.filter(pk__in=ids).select_related("environment", "settings", "job_task")
    workloads = list(chosen.order_by("id"))
    blobs, tried = digest_blobs(ids), tried_by_workload(ids)
    advised = {}
    for workload in workloads:
        try:
            context = context_of(workload, node_memory, now, tried[workload.pk])
            advised[workload] = advise([Digest.from_bytes(blob) for blob in blobs[workload.pk]], context)
        except Exception:
            logger.exception("cannot advise on %s", workload)
    with transaction.atomic():
        _copy_to_workloads(advised)
        Recommendation.objects.bulk_create(
            [_recommendation(workload, advice, now) for workload, advice in advised.items()],
            update_conflicts=True,
            unique_fields=["workload"],
            update_fields=[field.name for field in Recommendation._meta.fields if not field.unique],
        )
        if failed := [workload for workload in workloads if workload not in advised]:
            Recommendation.objects.filter(workload__in=failed).delete()  # no number is better than an outdated one


def verdict_of(advice: Advice) -> Verdict:
    if any(finding.code == "stopped" for finding in advice.findings):
        return Verdict.STOPPED
    ask = advice.ask
    pairs = [
        (ask.cpu_cores, advice.cpu_cores),
        (ask.cpu_limit_cores, advice.cpu_limit_cores),
        (ask.memory_bytes, advice.memory_bytes),
        (ask.memory_limit_bytes, advice.hard_limit_bytes),
    ]
    differences = [advised - asked for asked, advised in pairs if asked is not None and advised is not None]
    if any(difference > 0 for difference in differences):
        return Verdict.UNDER
    if advice.maturity == "waiting":
        return Verdict.WAITING
    if not differences:
        return Verdict.UNDECLARED
    return Verdict.OVER if any(differences) else Verdict.RIGHT


def _recommendation(workload: Workload, advice: Advice, now: datetime) -> Recommendation:
    settings, verdict = getattr(workload, "settings", None), verdict_of(advice)
    if settings and settings.excluded:
        verdict = Verdict.EXCLUDED
    elif settings and settings.is_snoozed and verdict != Verdict.UNDER:
        verdict = Verdict.SNOOZED
    return Recommendation(
        workload_id=workload.pk,
        revision=workload.revision,
        computed_at=now,
        maturity=advice.maturity,
        verdict=verdict,
        history_seconds=advice.history_seconds,
        memory_peak_bytes=advice.use.memory_peak_bytes,
        startup=advice.startup and vars(advice.startup),
        findings={finding.code: finding.message for finding in advice.findings},
        **({} if verdict == Verdict.EXCLUDED else {name: getattr(advice, name) for name in ADVISED}),
    )


def _copy_to_workloads(advised: Mapping[Workload, Advice]) -> None:
    use = [(each.use.cpu_cores, each.use.memory_bytes, row.pk) for row, each in advised.items() if each.use != Use()]
    with connection.cursor() as cursor:  # bulk_update would cost as much as the sizing itself
        cursor.executemany("UPDATE fleet_workload SET cpu_used_cores = %s, memory_used_bytes = %s WHERE id = %s", use)
    for workload, advice in advised.items():
        if workload.kind == Kind.IMPORTED and workload.ask != advice.ask:  # no node says what it asks
            Workload.objects.filter(pk=workload.pk, kind=Kind.IMPORTED).update(
                cpu_ask_cores=advice.ask.cpu_cores,
                cpu_limit_cores=advice.ask.cpu_limit_cores,
                memory_ask_bytes=advice.ask.memory_bytes,
                memory_limit_bytes=advice.ask.memory_limit_bytes,
            )
