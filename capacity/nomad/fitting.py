"""Whether a resized job has room. Nomad accepts one that has none, and only its plan tells."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from capacity.nomad.client import ALL_NAMESPACES, Json
from capacity.nomad.jobs import find_group, may_run_in
from capacity.nomad.remote_job import RemoteJob
from capacity.nomad.resizing import Sizes, is_parent


class Holder(NamedTuple):
    """An allocation, as it bears on its node's cores."""

    cores: int
    is_replaced: bool


def needs_room(job: Json, old: Sizes, new: Sizes) -> bool:
    """A parent's next run will find other room than there is now, so it may always shrink."""
    return not is_parent(job) or new.reserves_more_than(old)


def why_no_room(remote: RemoteJob, job: Json, group_name: str, plan: Json) -> str | None:
    """`plan` is that of `job`, and covers only the first step of a rolling update."""
    group = find_group(job, group_name) or {}
    reason = shortage(job, plan)
    if not reason and (group.get("Update") or {}).get("MaxParallel"):
        at_once = group | {"Update": group["Update"] | {"MaxParallel": 0, "Canary": 0, "AutoPromote": False}}
        whole = job | {"TaskGroups": [at_once if each is group else each for each in job["TaskGroups"]]}
        reason = shortage(job, remote.plan(whole))
    return reason or (why_last_core(job, group, _nodes_now(remote, group_name)) if cores_asked(group) else None)


def shortage(job: Json, plan: Json) -> str | None:
    for group, metrics in (plan.get("FailedTGAllocs") or {}).items():
        exhausted = metrics.get("DimensionExhausted") or {}
        if exhausted or job["Type"] != "system":  # which is meant to skip the nodes that its constraints rule out
            causes = [f"{name} is exhausted on {_nodes(count)}" for name, count in exhausted.items()]
            causes += [f"the quota of {name} is used up" for name in metrics.get("QuotaExhausted") or []]
            return f"Nomad has no room for group {group}: {', '.join(causes) or 'no node is eligible'}."
    if evicted := (plan.get("Annotations") or {}).get("PreemptedAllocs"):
        return f"Nomad would make room by evicting {', '.join(sorted({each['JobID'] for each in evicted}))}."
    return None


def _nodes(count: int) -> str:
    return f"{count} node{'s' * (count != 1)}"


def cores_asked(group: Json) -> int:
    return sum(Sizes.of(task).cores for task in group["Tasks"])


def why_last_core(job: Json, group: Json, nodes: Iterable[tuple[Json, list[Holder]]]) -> str | None:
    """The scheduler allows it. Then the allocation fails, and the client's next restart kills others."""
    for node, holders in nodes:
        is_open = node["SchedulingEligibility"] == "eligible" and node["Status"] != "down"
        is_in_reach = may_run_in(job["NodePool"], job["Datacenters"], node["NodePool"], node["Datacenter"])
        if is_open and is_in_reach and could_take_last_core(node, holders, job, group, cores_asked(group)):
            return f"It could take the last shared core of {node['Name']}, which breaks that Nomad client."
    return None


def _nodes_now(remote: RemoteJob, group_name: str) -> list[tuple[Json, list[Holder]]]:
    holders: dict[str, list[Holder]] = defaultdict(list)
    for each in remote.client.get_all("/v1/allocations", namespace=ALL_NAMESPACES, resources=True, task_states=False):
        if each["ClientStatus"] in ("pending", "running", "unknown"):
            cores = sum(
                len(task["Cpu"].get("ReservedCores") or []) for task in each["AllocatedResources"]["Tasks"].values()
            )
            is_own = (each["Namespace"], each["JobID"], each["TaskGroup"]) == (remote.namespace, remote.id, group_name)
            holders[each["NodeID"]].append(Holder(cores, is_own))
    return [(node, holders[node["ID"]]) for node in remote.client.get_all("/v1/nodes", resources=True)]


def could_take_last_core(node: Json, holders: list[Holder], job: Json, group: Json, asked: int) -> bool:
    """At any step of the rollout, with any of the group's old allocations still there."""
    kept = ((node.get("ReservedResources") or {}).get("Cpu") or {}).get("ReservedCpuCores") or []
    reservable = set(node["NodeResources"]["Cpu"].get("ReservableCpuCores") or []) - set(kept)
    frees = {len(reservable) - sum(holder.cores for holder in holders)}
    for holder in holders:
        frees |= {each + holder.cores for each in frees if holder.is_replaced}
    rules = [*(job.get("Constraints") or []), *(group.get("Constraints") or [])]
    is_alone = any(rule["Operand"] == "distinct_hosts" and rule.get("RTarget") != "false" for rule in rules)
    return any(asked * count in frees for count in range(1, (1 if is_alone else group["Count"]) + 1))
