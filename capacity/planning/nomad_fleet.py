"""Nomad's nodes, jobs and allocations, as the last sync saw them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from django.db.models import QuerySet

from capacity.cluster.models import GONE, Allocation, Client, Cluster, Job, JobTask
from capacity.fleet.models import Environment
from capacity.packing.from_nomad import groups_of, host_of
from capacity.packing.model import Algorithm, Fleet, Group, Host
from capacity.planning.configuring import pricer
from capacity.planning.recorded import system_use
from capacity.planning.stock import Snapshot, advised_ask

Key = tuple[int, str]  # a job's id and a group's name


def hosts_of(environment: Environment | None, *, with_use: bool = False) -> dict[int, Host]:
    clients, price_of = list(_clients(environment).select_related("environment", "agent").order_by("name")), pricer()
    system = system_use([client.agent for client in clients if client.agent]) if with_use else {}
    hosts = {}
    for client in clients:
        facts = {"environment": client.environment.name}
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
    cluster = Cluster.objects.first() or Cluster()
    fleet = Fleet(
        [*hosts.values()], [group for _, group in counted], [here[key] for key, _ in counted], _algorithm(cluster)
    )
    snapshot = Snapshot(fleet, environment_ids, caveats=list(_caveats(cluster, counted, elsewhere)))
    for key, group in counted:
        by_name = {task.name: task for task in tasks[key]}
        for ask in group.tasks:
            if row := by_name.get(ask.workload.removeprefix(f"{group.label}/")):
                snapshot.workloads[ask.workload] = row.workload
                advised = advised_ask(ask, row.workload, row.mhz_per_core, is_capped=row.cpu_hard_limit)
                snapshot.advised[ask.workload] = advised
    return snapshot


def _clients(environment: Environment | None) -> QuerySet[Client]:
    clients = Client.objects.filter(status="ready")
    return clients.filter(environment=environment) if environment else clients


def _allocations(indexes: dict[int, int]) -> tuple[dict[Key, list[int]], Counter[Key]]:
    """The hosts of those on these clients, and how many run on others. One that is told to stop is as good as gone."""
    here: dict[Key, list[int]] = defaultdict(list)
    elsewhere: Counter[Key] = Counter()
    live = Allocation.objects.filter(ended_at=None, wanted=True, client__status="ready").order_by("id")
    for job_id, group, client_id in live.values_list("job", "group", "client"):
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
        for group in [] if job.spec["Stop"] else groups_of(job.spec):
            key = job.pk, group.name
            is_home = environment_id is None or any(
                each.workload.environment_id == environment_id for each in tasks[key]
            )
            wanted = group.count - elsewhere[key] if group.type == "service" and is_home else 0
            count = max(len(here[key]), wanted)
            if count or (group.type == "system" and is_home):
                yield key, replace(group, count=count)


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
