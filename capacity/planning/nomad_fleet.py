"""Nomad's nodes, jobs and allocations, as the last sync saw them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from django.db.models import QuerySet

from capacity.cluster.models import GONE, Client, Cluster, Job, JobTask
from capacity.errors import UserError
from capacity.fleet.models import Environment
from capacity.packing.from_nomad import groups_of, host_of
from capacity.packing.model import Algorithm, Fleet, Group, Host
from capacity.packing.supposing import with_asks
from capacity.packing.wording import some_of
from capacity.planning.configuring import pricer
from capacity.planning.held import Key, live_allocations, outgrown_asks, unread_groups
from capacity.planning.recorded import system_use
from capacity.planning.stock import Snapshot, advised_ask


def hosts_of(environment: Environment | None, *, with_use: bool = False) -> dict[int, Host]:
    clients, price_of = list(_clients(environment).select_related("environment", "agent").order_by("name")), pricer()
    system = system_use([client.agent for client in clients if client.agent]) if with_use else {}
    hosts, names = {}, Counter(client.name for client in clients)
    for client in clients:
        facts = {"environment": client.environment.name}
        if names[client.name] > 1:  # Nomad allows it, and the wrong one must not be drained
            facts["name"] = f"{client.name} ({client.nomad_id[:8]})"
        host = host_of(
            client.spec, **facts, monthly_price=price_of(client.environment_id, client.spec["NodeClass"] or "")
        )
        if (agent := client.agent) and agent.cpu_cores and agent.memory_bytes:
            cores, memory = system.get(agent.pk, (0, 0))
            real = {"cpu_cores": agent.cpu_cores, "memory_bytes": agent.memory_bytes}
            host = replace(host, **real, system_cores=cores, system_bytes=memory)  # type: ignore[arg-type]
        hosts[client.pk] = host
    return hosts


def snapshot_of(environment: Environment | None) -> Snapshot | None:
    if not (hosts := hosts_of(environment, with_use=True)):
        return None
    tasks: dict[Key, list[JobTask]] = defaultdict(list)
    for task in JobTask.objects.filter(declared=True).select_related("workload__recommendation"):
        tasks[task.job_id, task.group].append(task)
    here, elsewhere = _allocations({pk: index for index, pk in enumerate(hosts)})
    environment_ids = sorted(set(_clients(environment).values_list("environment", flat=True)))
    counted = list(_counted_groups(here, elsewhere, tasks, None if environment is None else environment.pk))
    read = dict(counted)
    counted += unread_groups({key: len(places) for key, places in here.items() if places and key not in read})
    cluster, held = Cluster.objects.first() or Cluster(), outgrown_asks(counted, hosts)
    deploying = {ask.workload: ask for _, group in counted for ask in group.tasks if ask.workload in held}
    groups, placement = [with_asks(group, held) for _, group in counted], [here[key] for key, _ in counted]
    fleet = Fleet([*hosts.values()], groups, placement, _algorithm(cluster), deploying)
    caveats = [*_caveats(cluster, counted, elsewhere), *_of_odd_jobs(fleet), *_of_nodes(environment)]
    snapshot = Snapshot(fleet, environment_ids, caveats=caveats)
    for key, group in counted:
        by_name = {task.name: task for task in tasks[key]}
        for ask in group.tasks:
            if row := by_name.get(ask.workload.removeprefix(f"{group.label}/")):
                snapshot.workloads[ask.workload] = row.workload
                snapshot.advised[ask.workload] = advised_ask(ask, row.workload, row)
    return snapshot


def _clients(environment: Environment | None, statuses: tuple[str, ...] = ("ready",)) -> QuerySet[Client]:
    clients = Client.objects.filter(status__in=statuses)
    return clients.filter(environment=environment) if environment else clients


def _allocations(indexes: dict[int, int]) -> tuple[dict[Key, list[int]], Counter[Key]]:
    """The hosts of those on these clients, and how many run on others."""
    here: dict[Key, list[int]] = defaultdict(list)
    elsewhere: Counter[Key] = Counter()
    for job_id, group, client_id in live_allocations().values_list("job", "group", "client"):
        if client_id in indexes:
            here[job_id, group].append(indexes[client_id])
        else:
            elsewhere[job_id, group] += 1
    return here, elsewhere


def _counted_groups(
    here: dict[Key, list[int]], elsewhere: Counter[Key], tasks: dict[Key, list[JobTask]], environment_id: int | None
) -> Iterator[tuple[Key, Group]]:
    """A service's missing allocations count where it is at home. Of a batch job, only those that run now count."""
    for job in Job.objects.exclude(status=GONE).order_by("namespace", "nomad_id"):
        for group in _groups_if_readable(job):
            key = job.pk, group.name
            for row in tasks[key]:
                row.job = job  # spares a query for each
            homes = {None, *(row.workload.environment_id for row in tasks[key])}
            is_due = environment_id in homes and not job.spec["Stop"]
            wanted = group.count - elsewhere[key] if group.type == "service" and is_due else 0
            count = max(len(here[key]), wanted)
            if count or (group.type == "system" and is_due):
                yield key, replace(group, count=count)


def _groups_if_readable(job: Job) -> list[Group]:
    """One odd job must not fail every plan. Its allocations still count."""
    try:
        return groups_of(job.spec)
    except UserError:
        return []


def _algorithm(cluster: Cluster) -> Algorithm:
    return "spread" if (cluster.scheduler or {}).get("SchedulerAlgorithm") == "spread" else "binpack"


def _caveats(cluster: Cluster, counted: list[tuple[Key, Group]], elsewhere: Counter[Key]) -> Iterator[str]:
    if cluster.error:
        yield f"Nomad's inventory may be out of date. {cluster.error}"
    if cluster.scheduler is None:
        yield "The token may not read the scheduler's configuration, so the cluster is taken to use bin packing."
    if count := sum(bool(elsewhere[key]) for key, group in counted if group.type != "system"):
        yield f"Groups that also run in other environments count only with their allocations here: {count}."
    if any(group.type in ("batch", "sysbatch") for _, group in counted):
        yield "Batch jobs count with the allocations that they have now, and not with those of later runs."


def _of_odd_jobs(fleet: Fleet) -> Iterator[str]:
    if unread := [group.label for group in fleet.groups if group.is_unread]:
        yield (
            "Allocations whose job is gone or cannot be read count with what they hold, and keep their nodes."
            f" Their constraints are not known: {some_of(unread, 10)}."
        )
    if fleet.deploying:
        yield f"Larger asks that are still being deployed count as wanted: {some_of([*fleet.deploying], 10)}."


def _of_nodes(environment: Environment | None) -> Iterator[str]:
    if absent := sorted(_clients(environment, ("down", "disconnected", "initializing")).values_list("name", flat=True)):
        yield f"Nodes that are not ready are left out: {some_of(absent)}."
    if unseen := sorted(_clients(environment).filter(agent=None).values_list("name", flat=True)):
        yield (
            f"With no agent on {some_of(unseen)}, the memory that Nomad reports there is taken to be real. If"
            " memory_total_mb inflates it, a memory factor multiplies it again, and an overflow can be missed."
        )
