"""Keeping nodes, instances and asks in step with what agents report."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime

import msgspec
from django.db import transaction
from django.db.models import Count, F, FloatField, Min, Sum
from django.db.models.functions import Cast
from django.utils import timezone

from capacity.fleet.asks import asks_of
from capacity.fleet.models import EnvironmentRule, Instance, Node, Workload
from capacity.fleet.placing import NodeFacts, environment_for
from capacity.fleet.workloads import environment_named, workloads_named
from capacity.protocol import Limits, Running, Status

LIMIT_FIELDS = ["cpu_limit_cores", "cpu_weight", "cpuset", "memory_limit_bytes", "memory_protected_bytes"]
COPIED_FIELDS = [
    "cpu_cores",
    "memory_bytes",
    "cpu_used_cores",
    "memory_used_bytes",
    "cgroup_version",
    "enforcing",
    "agent_version",
    "order_format",
    "labels",
    "dropped_batches",
]


def apply_status(node: Node, status: Status) -> None:
    """Call it in a transaction."""
    environment = environment_for(NodeFacts(status.labels), EnvironmentRule.objects.select_related("environment"))
    running = {each.task.key: each for each in status.running}
    # A new instance has no CPU rate at first, and its workload waits for one.
    inventory = [(running[key].task, running[key].cpu_cores is None) for key in sorted(running)]
    inventory_hash = hashlib.sha256(msgspec.json.encode([environment, inventory])).hexdigest()
    for name in COPIED_FIELDS:
        setattr(node, name, getattr(status, name))
    node.reported_at = timezone.now()
    node.readings = {key: [each.cpu_cores, each.memory_bytes] for key, each in running.items()}
    node.save(update_fields=[*COPIED_FIELDS, "reported_at", "readings"])
    if inventory_hash != node.inventory_hash:
        node.environment, node.inventory_hash = environment_named(environment), inventory_hash
        node.save(update_fields=["environment", "inventory_hash"])
        _replace_instances(node, node.environment.pk, list(running.values()))


@transaction.atomic
def end_instances(node: Node) -> None:
    """For a node that has gone. If it comes back, its next report revives them."""
    Node.objects.filter(pk=node.pk).update(inventory_hash="", readings={})
    _recount(_end_all_but(node, []))


def _replace_instances(node: Node, environment_id: int, running: list[Running]) -> None:
    workloads = workloads_named(environment_id, {each.task.workload: each.task.kind for each in running})
    before = _end_all_but(node, [each.task.key for each in running])
    Instance.objects.bulk_create(
        [_instance(node, workloads[each.task.workload], each) for each in running],
        update_conflicts=True,
        unique_fields=["node", "key"],
        update_fields=["workload", "label", "version", "started_at", "ended_at", *LIMIT_FIELDS],
    )
    _recount(before | {workload.pk for workload in workloads.values()})
    for each in running:
        _describe(workloads[each.task.workload], each)


def _describe(workload: Workload, running: Running) -> None:
    # Until its first digest, a workload shows its first reading.
    readings = {"cpu_used_cores": running.cpu_cores, "memory_used_bytes": running.memory_bytes}
    news: dict[str, object] = {
        name: value for name, value in readings.items() if value is not None and getattr(workload, name) is None
    }
    if news or workload.kind != running.task.kind:
        Workload.objects.filter(pk=workload.pk).update(kind=running.task.kind, **news)


def _end_all_but(node: Node, keys: list[str]) -> set[int]:
    """Gives the workloads that the node ran until now."""
    instances = Instance.objects.running().filter(node=node)
    workload_ids = set(instances.values_list("workload", flat=True))
    instances.exclude(key__in=keys).update(ended_at=timezone.now())
    return workload_ids


def _instance(node: Node, workload: Workload, running: Running) -> Instance:
    task = running.task
    return Instance(
        node=node,
        workload=workload,
        key=task.key,
        label=task.workload,
        version=task.version or "",
        started_at=None if task.started_at is None else datetime.fromtimestamp(task.started_at, UTC),
        **asdict(task.limits) | {"cpuset": task.limits.cpuset or ""},
    )


def _recount(workload_ids: Iterable[int]) -> None:
    """A workload between runs keeps its last ask."""
    # Locked first and in one order, so that nodes that report together count each other's instances.
    workloads = list(Workload.objects.select_for_update(no_key=True).filter(pk__in=workload_ids).order_by("id"))
    live = Instance.objects.running().filter(workload__in=workloads).values("workload")
    rows = live.annotate(
        count=Count("id"),
        cpu=Min("cpu_limit_cores"),
        memory=Min("memory_limit_bytes"),
        cpu_mean=Sum("cpu_limit_cores") / Cast("count", FloatField()),
        memory_mean=Cast(Sum("memory_limit_bytes"), FloatField()) / Cast("count", FloatField()),
    )
    totals = {row["workload"]: row for row in rows}
    for workload in workloads:
        fields: dict[str, object] = {"instance_count": 0}
        if total := totals.get(workload.pk):
            tightest = Limits(cpu_limit_cores=total["cpu"], memory_limit_bytes=total["memory"])
            means = {"cpu_limit_mean_cores": total["cpu_mean"], "memory_limit_mean_bytes": total["memory_mean"]}
            fields = {"instance_count": total["count"], **asks_of(tightest), **means}
        if any(getattr(workload, name) != value for name, value in fields.items()):
            Workload.objects.filter(pk=workload.pk).update(**fields, revision=F("revision") + 1)
