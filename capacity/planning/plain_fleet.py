"""Hosts with no scheduler, as if Nomad placed their workloads."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from django.db.models import QuerySet

from capacity.fleet.models import Environment, Instance, Kind, Node, Workload
from capacity.packing.model import PLAIN_MHZ_PER_CORE, Fleet, Group, Host, TaskAsk
from capacity.packing.wording import some_of
from capacity.planning.configuring import pricer
from capacity.planning.recorded import system_use
from capacity.planning.stock import Snapshot, advised_ask, whole
from capacity.units import MIB

# A host has one unit, or one cgroup, of a name.
ONE_ON_A_HOST = (Kind.SYSTEMD, Kind.CGROUP, Kind.PROCESS)
SLIGHT_SHARE = 0.1
_DISTINCT_HOSTS = {"Constraints": [{"Operand": "distinct_hosts", "LTarget": "", "RTarget": "true"}]}


def nodes_of(environment: Environment | None) -> QuerySet[Node]:
    nodes = Node.objects.present().filter(client=None, environment__isnull=False).select_related("environment")
    return nodes.filter(environment=environment) if environment else nodes


def hosts_of(nodes: QuerySet[Node], *, with_use: bool = False) -> dict[int, Host]:
    price_of, system = pricer(), system_use(list(nodes)) if with_use else {}
    return {
        node.pk: _host(
            node, price_of(node.environment_id or 0, node.labels.get("class", "")), *system.get(node.pk, (0, 0))
        )
        for node in nodes
    }


def snapshot_of(nodes: QuerySet[Node]) -> Snapshot:
    hosts = hosts_of(nodes, with_use=True)
    indexes, sizes = {pk: index for index, pk in enumerate(hosts)}, Counter(node.environment_id for node in nodes)
    places: dict[int, list[int]] = defaultdict(list)
    for workload_id, node_id in Instance.objects.running().filter(node__in=hosts).values_list("workload", "node"):
        places[workload_id].append(indexes[node_id])
    chosen = Workload.objects.filter(pk__in=places).select_related("environment", "recommendation", "job_task")
    names = Counter(workload.name for workload in chosen)
    workloads = {f"{each.environment}: {each}" if names[each.name] > 1 else each.name: each for each in chosen}
    listed = [*hosts.values()]
    groups = [
        _group(key, each, [listed[h] for h in places[each.pk]], sizes[each.environment_id])
        for key, each in workloads.items()
    ]
    advised = {each.job: advised_ask(each.tasks[0], workloads[each.job]) for each in groups}
    fleet = Fleet(listed, groups, [places[each.pk] for each in workloads.values()])
    return Snapshot(fleet, sorted(filter(None, sizes)), workloads, advised, _caveats(groups))


def _host(node: Node, price: float | None, system_cores: float, system_bytes: int) -> Host:
    cores, memory, environment = node.cpu_cores or 0, node.memory_bytes or 0, str(node.environment)
    reserved_mhz, reserved_mib = whole(system_cores * PLAIN_MHZ_PER_CORE), whole(system_bytes / MIB)
    return Host(
        str(node.pk),
        node.name,
        cpu_mhz=max(int(cores * PLAIN_MHZ_PER_CORE) - reserved_mhz, 0),
        memory_mib=max(memory // MIB - reserved_mib, 0),
        cpu_cores=cores,
        memory_bytes=memory,
        reserved_cpu_mhz=reserved_mhz,
        reserved_memory_mib=reserved_mib,
        datacenter=node.labels.get("datacenter") or "default",
        pool=environment,  # so that no workload leaves its environment
        node_class=node.labels.get("class", ""),
        environment=environment,
        monthly_price=price,
        system_cores=system_cores,
        system_bytes=system_bytes,
        spec={"Meta": node.labels},
    )


def _group(key: str, workload: Workload, places: Sequence[Host], node_count: int) -> Group:
    group = Group(key, "", len(places), (_ask(key, workload),), pool=workload.environment.name)
    is_one_on_each = len({host.id for host in places}) == len(places)
    is_everywhere = is_one_on_each and len(places) == node_count > 1
    if is_everywhere and workload.kind == Kind.SYSTEMD and all(_is_slight(group, host) for host in places):
        return replace(group, type="system")
    return replace(group, spec=_DISTINCT_HOSTS) if is_one_on_each and workload.kind in ONE_ON_A_HOST else group


def _is_slight(group: Group, host: Host) -> bool:
    """A service that takes more is what the hosts are there for, and its work would not end with one of them."""
    size = group.size
    return size.cpu_mhz <= SLIGHT_SHARE * host.cpu_mhz and size.memory_mib <= SLIGHT_SHARE * host.memory_mib


def _ask(key: str, workload: Workload) -> TaskAsk:
    """What declares nothing asks for what it needs, since it does take room."""
    advice = getattr(workload, "recommendation", None)
    cores = workload.cpu_ask_cores or (advice and advice.cpu_cores) or workload.cpu_used_cores
    needed = (advice and (advice.memory_bytes or advice.memory_peak_bytes)) or workload.memory_used_bytes
    # A mean of 0 for each instance with no limit would understate it.
    memory = max(workload.memory_limit_mean_bytes or 0, workload.memory_limit_bytes or needed or 0)
    limit = whole(memory / MIB) if workload.memory_limit_bytes else None
    return TaskAsk(key, whole((cores or 0) * PLAIN_MHZ_PER_CORE), whole(memory / MIB), memory_limit_mib=limit)


def _caveats(groups: Sequence[Group]) -> list[str]:
    caveats = [
        "These hosts have no scheduler. Each workload is taken to be free to move within its environment, and to ask "
        "for its memory limit and for the CPU that it needs. Data or devices that tie one to its host are not seen."
    ]
    if count := sum(group.tasks[0].memory_limit_mib is None for group in groups):
        caveats.append(f"Workloads with no memory limit are taken to ask for what they need: {count}.")
    if system := sorted((group for group in groups if group.is_system), key=lambda group: -group.size.memory_mib):
        names = some_of([group.label for group in system], 10)
        caveats.append(f"Small services that run on every host are taken to belong to it, and go with it: {names}.")
    return caveats
