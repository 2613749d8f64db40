"""From stored digests to a stored recommendation."""

from dataclasses import asdict
from datetime import timedelta

from django.db import transaction
from django.db.models import F, Max, Q, QuerySet
from django.utils import timezone

from capacity.fleet.models import Kind, Node, Workload
from capacity.history.models import Summary
from capacity.recommendations.models import Recommendation, Verdict
from capacity.sizing.advice import Advice, Context, Use
from capacity.sizing.advise import advise
from capacity.sizing.digest import Digest


def outdated_workloads() -> QuerySet[Workload]:
    """Those whose ask or history has moved, and once a day all of them, since old peaks leave the window."""
    current = Q(recommendation__revision=F("revision"), recommendation__computed_at__gt=timezone.now() - timedelta(1))
    return Workload.objects.exclude(current).order_by(F("recommendation__computed_at").asc(nulls_first=True))


def largest_nodes() -> dict[int, int]:
    """Memory in bytes, by environment."""
    return dict(Node.objects.present().order_by().values_list("environment").annotate(Max("memory_bytes")))


def refresh_workload(workload: Workload, node_memory_bytes: int | None) -> None:
    """`workload` was read before its digests, so at worst its advice is newer than its revision says."""
    now = timezone.now()
    blobs = Summary.objects.filter(series__workload=workload).values_list("digest", flat=True)
    imported = workload.kind == Kind.IMPORTED
    context = Context(int(now.timestamp()), node_memory_bytes=node_memory_bytes, ask=None if imported else workload.ask)
    advice = advise([Digest.from_bytes(blob) for blob in blobs], context)
    recommendation = Recommendation(
        workload=workload,
        revision=workload.revision,
        computed_at=now,
        maturity=advice.maturity,
        verdict=verdict_of(advice),
        history_seconds=advice.history_seconds,
        cpu_cores=advice.cpu_cores,
        cpu_limit_cores=advice.cpu_limit_cores,
        memory_bytes=advice.memory_bytes,
        memory_max_bytes=advice.memory_max_bytes,
        memory_peak_bytes=advice.use.memory_peak_bytes,
        startup=advice.startup and asdict(advice.startup),
        findings={finding.code: finding.message for finding in advice.findings},
        reasons=advice.reasons,
    )
    with transaction.atomic():
        Recommendation.objects.bulk_create(
            [recommendation],
            update_conflicts=True,
            unique_fields=["workload"],
            update_fields=[field.name for field in Recommendation._meta.fields if not field.unique],
        )
        _copy_to_workload(workload, advice)


def verdict_of(advice: Advice) -> Verdict:
    ask = advice.ask
    pairs = [
        (ask.cpu_cores, advice.cpu_cores),
        (ask.cpu_limit_cores, advice.cpu_limit_cores),
        (ask.memory_bytes, advice.memory_bytes),
        (ask.memory_limit_bytes, advice.memory_max_bytes or advice.memory_bytes),
    ]
    differences = [advised - asked for asked, advised in pairs if asked is not None and advised is not None]
    if any(difference > 0 for difference in differences):
        return Verdict.UNDER
    if advice.maturity == "waiting":
        return Verdict.WAITING
    if not differences:
        return Verdict.UNDECLARED
    return Verdict.OVER if any(differences) else Verdict.RIGHT


def _copy_to_workload(workload: Workload, advice: Advice) -> None:
    row = Workload.objects.filter(pk=workload.pk)
    if advice.use != Use():
        row.update(cpu_used_cores=advice.use.cpu_cores, memory_used_bytes=advice.use.memory_bytes)
    if workload.kind == Kind.IMPORTED:  # no node says what it asks
        row.filter(kind=Kind.IMPORTED).update(
            cpu_ask_cores=advice.ask.cpu_cores,
            cpu_limit_cores=advice.ask.cpu_limit_cores,
            memory_ask_bytes=advice.ask.memory_bytes,
            memory_limit_bytes=advice.ask.memory_limit_bytes,
        )
