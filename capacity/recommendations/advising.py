"""What sizing is given for a stored workload."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import cast

from django.db.models import Max
from django.utils import timezone

from capacity.cluster.models import JobTask
from capacity.fleet.models import Kind, Node, Workload
from capacity.history.models import Summary
from capacity.history.reading import unsummarised_samples
from capacity.recommendations.setbacks import tried_by_workload
from capacity.sizing.advice import Context, PolicyName, Tried, Tuning
from capacity.sizing.digest import Digest, digest_days
from capacity.units import MIB


def largest_nodes() -> dict[int, int]:
    """Memory in bytes, by environment."""
    return dict(Node.objects.present().order_by().values_list("environment").annotate(Max("memory_bytes")))


def context_of(workload: Workload, node_memory: Mapping[int, int], now: datetime, tried: tuple[Tried, ...]) -> Context:
    context = Context(
        int(now.timestamp()),
        oversubscription=workload.environment.oversubscription,
        node_memory_bytes=node_memory.get(workload.environment_id),
        ask=None if workload.kind == Kind.IMPORTED else workload.ask,
        policy=cast(PolicyName, workload.environment.policy),
        tuning=workload.settings.tuning if hasattr(workload, "settings") else Tuning(),
        is_running=workload.instance_count > 0,
        tried=tried,
    )
    return _with_job(context, workload.job_task) if hasattr(workload, "job_task") else context


def _with_job(context: Context, task: JobTask) -> Context:
    return replace(
        context,
        oversubscription=task.oversubscribed,
        node_memory_bytes=task.node_memory_mib and task.node_memory_mib * MIB,
        group_memory_bytes=task.neighbours_memory_mib * MIB,
        heap_bytes=task.heap_bytes,
        scaling_target_ratio=task.scaling_target_ratio,
    )


def present_context(workload: Workload) -> Context:
    return context_of(workload, largest_nodes(), timezone.now(), tried_by_workload([workload.pk])[workload.pk])


def digest_blobs(workload_ids: Sequence[int]) -> dict[int, list[bytes | memoryview]]:
    blobs: dict[int, list[bytes | memoryview]] = defaultdict(list)
    rows = Summary.objects.filter(series__workload__in=workload_ids).values_list("series__workload", "digest")
    for workload_id, blob in rows:
        blobs[workload_id].append(blob)
    return blobs


def stored_digests(workload: Workload) -> list[Digest]:
    return [Digest.from_bytes(blob) for blob in digest_blobs([workload.pk])[workload.pk]]


def present_digests(workload: Workload) -> list[Digest]:
    """Up to the last upload, which stored advice may not have seen yet."""
    latest = digest_days(unsummarised_samples(workload)).values()  # first, since samples move from here to there
    return [*stored_digests(workload), *latest]
