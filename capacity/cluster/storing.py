"""A snapshot into rows. Only a node or a pool that Nomad has dropped is deleted: late samples need the rest."""

from collections.abc import Sequence
from datetime import UTC, datetime

from django.db import models
from django.db.models.functions import Coalesce
from django.utils import timezone

from capacity.cluster.claims import unlink
from capacity.cluster.declaring import declare_tasks
from capacity.cluster.models import GONE, Allocation, Client, Job, JobTask, Pool
from capacity.cluster.placing import Placer
from capacity.cluster.snapshot import JobKey, Snapshot
from capacity.nomad import nodes
from capacity.nomad.client import Json
from capacity.nomad.jobs import fingerprint, task_versions
from capacity.nomad.specs import job_spec, node_spec
from capacity.nomad.stubs import AllocationStub

CHUNK = 500


def store(snapshot: Snapshot) -> None:
    """Call it in a transaction."""
    _store_clients(snapshot)
    _store_pools(snapshot.pools)
    jobs = _store_jobs(snapshot)
    _store_allocations(snapshot)
    declare_tasks(jobs, snapshot.scheduler)


def _store_clients(snapshot: Snapshot) -> None:
    placer = Placer()
    _upsert([_client(node, placer) for node in snapshot.changed_nodes], ["nomad_id"], kept=["agent", "environment"])
    for pk, nomad_id in Client.objects.values_list("pk", "nomad_id"):
        if nomad_id not in snapshot.node_ids:
            unlink(pk)
            Client.objects.filter(pk=pk).delete()


def _client(node: Json, placer: Placer) -> Client:
    return Client(
        nomad_id=node["ID"],
        name=node["Name"],
        environment_id=placer.environment_id(node, {}),
        spec=node_spec(node),
        modify_index=node["ModifyIndex"],
        status=node["Status"],
        cpu_cores=nodes.core_count(node),
        memory_mib=nodes.memory_mib(node),
        schedulable_memory_mib=nodes.schedulable_memory_mib(node),
        mhz_per_core=nodes.real_mhz_per_core(node),
        capped_mhz_per_core=nodes.capped_mhz_per_core(node),
    )


def _store_pools(pools: list[Json]) -> None:
    """Nomad drops no pool that has nodes, so such a one is only hidden from the token."""
    known, listed = dict(Pool.objects.values_list("name", "spec")), {pool["Name"]: pool for pool in pools}
    _upsert([Pool(name=name, spec=pool) for name, pool in listed.items() if known.get(name) != pool], ["name"])
    if listed and (missing := known.keys() - listed.keys()):
        Pool.objects.filter(name__in=missing - set(Client.objects.values_list("spec__NodePool", flat=True))).delete()


def _store_jobs(snapshot: Snapshot) -> list[tuple[Job, Json]]:
    for (namespace, nomad_id), status in snapshot.job_statuses.items():
        Job.objects.filter(namespace=namespace, nomad_id=nomad_id).update(status=status)
    if GONE in snapshot.job_statuses.values():
        JobTask.objects.filter(job__status=GONE, declared=True).update(declared=False)
    jobs = [(_job(job), job) for _, job in sorted(snapshot.changed_jobs.items())]
    _upsert([row for row, _ in jobs], ["namespace", "nomad_id"])
    return jobs


def _job(job: Json) -> Job:
    return Job(
        namespace=job["Namespace"],
        nomad_id=job["ID"],
        type=job["Type"],
        status=job["Status"],
        version=job["Version"],
        modify_index=job["JobModifyIndex"],
        fingerprint=fingerprint(job),
        spec=job_spec(job),
        task_versions=task_versions(job),
    )


def _store_allocations(snapshot: Snapshot) -> None:
    if snapshot.changed_allocations:
        jobs: dict[JobKey, Job] = {(job.namespace, job.nomad_id): job for job in Job.objects.defer("spec")}
        clients = dict(Client.objects.values_list("nomad_id", "pk"))
        known = [(each, jobs[key]) for each in snapshot.changed_allocations if (key := snapshot.job_of(each)) in jobs]
        rows = [_allocation(each, job, clients.get(each.node), snapshot) for each, job in known]
        _upsert(rows, ["nomad_id"], kept=["versions", "former_agent"])
    for first in range(0, len(snapshot.unlisted_allocations), CHUNK):
        unlisted = Allocation.objects.filter(nomad_id__in=snapshot.unlisted_allocations[first : first + CHUNK])
        unlisted.filter(ended_at=None).update(status=GONE)
        unlisted.update(modify_index=None, ended_at=Coalesce("ended_at", timezone.now()))


def _allocation(stub: AllocationStub, job: Job, client_id: int | None, snapshot: Snapshot) -> Allocation:
    versions = job.task_versions  # a child's too, whose own meta differs with every dispatch
    if stub.job == job.nomad_id and stub.job_version != job.version:
        versions = snapshot.older_versions.get(((job.namespace, job.nomad_id), stub.job_version), {})
    resources, shared = stub.resources()
    return Allocation(
        nomad_id=stub.id,
        job_id=job.pk,
        group=stub.task_group,
        client_id=client_id,
        job_version=stub.job_version,
        status=stub.client_status,
        ended_at=datetime.fromtimestamp(stub.modify_time / 1e9, UTC) if stub.has_ended else None,
        resources=resources,
        shared_resources=shared,
        states=stub.states(),
        versions=versions.get(stub.task_group, {}),
        wanted=stub.desired_status == "run",
        modify_index=stub.modify_index,
    )


def _upsert(rows: Sequence[models.Model], key: list[str], kept: Sequence[str] = ()) -> None:
    if rows:
        meta = rows[0]._meta
        changing = [field.name for field in meta.concrete_fields if field.name not in ("id", *key, *kept)]
        type(rows[0])._default_manager.bulk_create(
            rows, CHUNK, update_conflicts=True, unique_fields=key, update_fields=changing
        )
