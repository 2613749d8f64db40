"""Keeping nodes, instances and asks in step with what agents report."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

import msgspec
from django.db import transaction
from django.db.models import Count, F, FloatField, Min, Sum
from django.db.models.functions import Cast
from django.utils import timezone

from capacity.cluster.claims import Claims
from capacity.cluster.connection import is_configured
from capacity.cluster.models import Client
from capacity.cluster.placing import facts_of
from capacity.fleet.asks import asks_of
from capacity.fleet.models import EnvironmentRule, Instance, Kind, Node, Workload
from capacity.fleet.moving import move_nodes
from capacity.fleet.placing import environment_for
from capacity.fleet.workloads import environment_named, workloads_named
from capacity.protocol import Limits, Running, Status, Task

YOUNG_FOR = timedelta(minutes=1)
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


def apply_status(node: Node, status: Status) -> bool:
    """Call it in a transaction. True if the node should report again soon, for a task that Nomad has yet to name."""
    claims = Claims((node.pk, each.task.nomad) for each in status.running if each.task.nomad)
    now, tasks = timezone.now(), [each.task for each in status.running]
    waiting = {task.key: _start(task) for task in tasks if claims.must_wait(task.nomad, _start(task) or now)}
    running = {each.task.key: each for each in status.running if each.task.key not in waiting}
    matches = {key: match for key, each in running.items() if (match := claims.match(node.pk, each.task.nomad))}
    known = {key: matches[key].task.workload for key in sorted(matches)}
    environment = _environment(node, status)
    # A new instance has no CPU rate at first, and its workload waits for one.
    inventory = [(running[key].task, running[key].cpu_cores is None) for key in sorted(running)]
    inventory_hash = hashlib.sha256(msgspec.json.encode([environment, inventory, list(known)])).hexdigest()
    for name in COPIED_FIELDS:
        setattr(node, name, getattr(status, name))
    node.reported_at = now
    node.readings = {key: [each.cpu_cores, each.memory_bytes] for key, each in running.items()}
    node.save(update_fields=[*COPIED_FIELDS, "reported_at", "readings"])
    if inventory_hash != node.inventory_hash:
        if node.environment and node.environment.name != environment:
            move_nodes()
        node.environment, node.inventory_hash = environment_named(environment), inventory_hash
        node.save(update_fields=["environment", "inventory_hash"])
        _replace_instances(node, node.environment.pk, running, known)
    return any(abs(now - start) < YOUNG_FOR for start in waiting.values() if start)


@transaction.atomic
def end_instances(node: Node) -> None:
    """For a node that has gone. If it comes back, its next report revives them."""
    Node.objects.filter(pk=node.pk).update(inventory_hash="", readings={})
    _recount(_end_all_but(node, []))


def _start(task: Task) -> datetime | None:
    return None if task.started_at is None else datetime.fromtimestamp(task.started_at, UTC)


def _environment(node: Node, status: Status) -> str:
    spec = Client.objects.filter(agent=node).values_list("spec", flat=True).first() if is_configured() else None
    return environment_for(facts_of(spec or {}, status.labels), EnvironmentRule.objects.select_related("environment"))


def _replace_instances(
    node: Node, environment_id: int, running: dict[str, Running], known: dict[str, Workload]
) -> None:
    """Both are by instance key. `known` holds the workloads of Nomad's tasks, and the rest go by their names."""
    unknown = {key: each.task for key, each in running.items() if key not in known}
    named = workloads_named(environment_id, {task.workload: task.kind for task in unknown.values()})
    workloads = known | {key: named[task.workload] for key, task in unknown.items()}
    before = _end_all_but(node, list(running))
    Instance.objects.bulk_create(
        [_instance(node, workloads[key], each) for key, each in running.items()],
        update_conflicts=True,
        unique_fields=["node", "key"],
        update_fields=["workload", "label", "version", "started_at", "ended_at", *LIMIT_FIELDS],
    )
    _recount(before | {workload.pk for workload in workloads.values()})
    for key in sorted(running, key=lambda key: workloads[key].pk):  # in the order that a sync locks them in
        _describe(workloads[key], running[key])


def _describe(workload: Workload, running: Running) -> None:
    # Until its first digest, a workload shows its first reading.
    readings = {"cpu_used_cores": running.cpu_cores, "memory_used_bytes": running.memory_bytes}
    news: dict[str, object] = {
        name: value for name, value in readings.items() if value is not None and getattr(workload, name) is None
    }
    if workload.kind not in (running.task.kind, Kind.NOMAD):
        news["kind"] = running.task.kind
    if news:
        Workload.objects.filter(pk=workload.pk).update(**news)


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
        started_at=_start(task),
        **asdict(task.limits) | {"cpuset": task.limits.cpuset or ""},
    )


def _recount(workload_ids: Iterable[int]) -> None:
    """A workload between runs keeps its last ask. A Nomad task has its job's, and is counted by the sync."""
    # Locked first and in one order, so that nodes that report together count each other's instances.
    counted = Workload.objects.filter(pk__in=workload_ids).exclude(kind=Kind.NOMAD)
    workloads = list(counted.select_for_update(no_key=True).order_by("id"))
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
