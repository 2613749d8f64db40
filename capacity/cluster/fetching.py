"""Reading Nomad. Lists are read whole, and an object only if it has changed. Nothing is written here."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from capacity.cluster.models import GONE, Allocation, Client, Job
from capacity.cluster.snapshot import JobKey, Snapshot
from capacity.nomad.client import ALL_NAMESPACES, NomadClient, path
from capacity.nomad.errors import DeniedError, NotFoundError
from capacity.nomad.jobs import task_versions
from capacity.nomad.remote_job import RemoteJob
from capacity.nomad.stubs import AllocationStub, JobStub, NodeStub

PARALLEL_CALLS = 4
# Tasks' events make the list several times larger, so up to this many allocations are asked for theirs one by one.
FEW_ALLOCATIONS = 25

Item = TypeVar("Item")


def fetch(nomad: NomadClient) -> Snapshot:
    """Allocations come first, so that the jobs and nodes which they name are in the lists that follow."""
    snapshot = Snapshot()
    known = dict(Allocation.objects.exclude(modify_index=None).values_list("nomad_id", "modify_index"))
    listed = _allocations(nomad, task_states=not known)
    changed = [each for each in listed if known.get(each.id) != each.modify_index]
    snapshot.changed_allocations = _with_states(nomad, changed) if known else changed
    unlisted = _jobs_of(known.keys() - {each.id for each in listed})
    versions = _fetch_jobs(nomad, snapshot, doubted=set(unlisted.values()))
    snapshot.unlisted_allocations = [each for each, job in unlisted.items() if job[0] not in snapshot.denied_namespaces]
    _fetch_older_versions(nomad, snapshot, versions, [each for each in changed if each.id not in known])
    _fetch_nodes(nomad, snapshot)
    _fetch_settings(nomad, snapshot)
    return snapshot


def _allocations(nomad: NomadClient, **parameters: Any) -> list[AllocationStub]:
    return nomad.get_all("/v1/allocations", AllocationStub, namespace=ALL_NAMESPACES, resources=True, **parameters)


def _with_states(nomad: NomadClient, changed: list[AllocationStub]) -> list[AllocationStub]:
    started = [each.id for each in changed if each.client_status != "pending" or each.modify_index != each.create_index]
    if len(started) > FEW_ALLOCATIONS:
        pages = [_allocations(nomad)]
    else:
        pages = _in_parallel(lambda prefix: _allocations(nomad, prefix=prefix), started)
    fresh = {each.id: each for page in pages for each in page}
    return [fresh.get(each.id, each) for each in changed]


def _jobs_of(allocation_ids: set[str]) -> dict[str, JobKey]:
    if not allocation_ids:
        return {}
    rows = Allocation.objects.exclude(modify_index=None).values_list("nomad_id", "job__namespace", "job__nomad_id")
    return {each: (namespace, job) for each, namespace, job in rows if each in allocation_ids}


def _fetch_jobs(nomad: NomadClient, snapshot: Snapshot, doubted: set[JobKey]) -> dict[JobKey, int]:
    """Gives each job's version. A list leaves out what the token may not see, so what has vanished is asked for."""
    stubs = {(each.namespace, each.id): each for each in nomad.get_all("/v1/jobs", JobStub, namespace=ALL_NAMESPACES)}
    snapshot.parents = {key: (key[0], each.parent) for key, each in stubs.items() if each.parent not in ("", each.id)}
    rows = Job.objects.exclude(status=GONE).values_list("namespace", "nomad_id", "modify_index", "status", "version")
    known = {(row[0], row[1]): row[2:] for row in rows}
    wanted = (doubted & known.keys()) | (known.keys() - stubs.keys())
    for key in stubs.keys() - snapshot.parents.keys():
        if key not in known or known[key][0] != stubs[key].job_modify_index:
            wanted.add(key)
        elif known[key][1] != stubs[key].status:
            snapshot.job_statuses[key] = stubs[key].status
    _in_parallel(lambda key: _fetch_job(nomad, snapshot, key), sorted(wanted))
    return {key: row[2] for key, row in known.items()} | {
        key: job["Version"] for key, job in snapshot.changed_jobs.items()
    }


def _fetch_job(nomad: NomadClient, snapshot: Snapshot, key: JobKey) -> None:
    namespace, job_id = key
    if namespace in snapshot.denied_namespaces:
        return
    try:
        if job := RemoteJob(nomad, namespace, job_id).read():
            snapshot.changed_jobs[key] = job
        else:
            snapshot.job_statuses[key] = GONE
    except DeniedError:
        snapshot.denied_namespaces.add(namespace)


def _fetch_older_versions(
    nomad: NomadClient, snapshot: Snapshot, versions: dict[JobKey, int], new: list[AllocationStub]
) -> None:
    def fetch_versions(key: JobKey) -> None:
        for job in RemoteJob(nomad, *key).versions():
            snapshot.older_versions[key, job["Version"]] = task_versions(job)

    placed = {((each.namespace, each.job), each.job_version) for each in new}
    _in_parallel(fetch_versions, {key for key, version in placed if versions.get(key, version) != version})


def _fetch_nodes(nomad: NomadClient, snapshot: Snapshot) -> None:
    known = dict(Client.objects.values_list("nomad_id", "modify_index"))
    stubs = nomad.get_all("/v1/nodes", NodeStub)
    changed = [each.id for each in stubs if known.get(each.id) != each.modify_index]
    snapshot.node_ids = {each.id for each in stubs}
    snapshot.changed_nodes = list(
        filter(None, _in_parallel(lambda each: _if_found(nomad, path("node", each)), changed))
    )


def _fetch_settings(nomad: NomadClient, snapshot: Snapshot) -> None:
    unconfirmed = "Until then, memory oversubscription counts as off."
    try:
        snapshot.scheduler = nomad.get("/v1/operator/scheduler/configuration")["SchedulerConfig"]
    except DeniedError as error:
        snapshot.problems.append(f"{error} {unconfirmed}")
    snapshot.pools = nomad.get_all("/v1/node/pools")
    if not snapshot.pools:
        needed = 'node_pool "*" { policy = "read" }'
        snapshot.problems.append(f"Nomad shows no node pool. The token in NOMAD_TOKEN must have {needed}.")
    if names := ", ".join(sorted(snapshot.denied_namespaces)):
        snapshot.problems.append(
            f"Nomad denied the jobs in {names}. The token in NOMAD_TOKEN must have read-job there."
        )


def _if_found(nomad: NomadClient, address: str) -> Any:
    try:
        return nomad.get(address)
    except NotFoundError:
        return None


def _in_parallel(call: Callable[[Item], Any], items: Iterable[Item]) -> list[Any]:
    with ThreadPoolExecutor(PARALLEL_CALLS) as pool:
        return list(pool.map(call, items))
