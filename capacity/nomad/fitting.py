"""Whether a resized job has room. Nomad accepts one that has none, and only its plan tells."""

from collections import Counter
from collections.abc import Iterable

from capacity.nomad.client import ALL_NAMESPACES, Json
from capacity.nomad.jobs import find_group
from capacity.nomad.remote_job import RemoteJob
from capacity.nomad.resizing import Sizes


def why_no_room(remote: RemoteJob, job: Json, group_name: str, plan: Json) -> str | None:
    """`plan` is that of `job`, and covers only the first step of a rolling update."""
    group = find_group(job, group_name) or {}
    reason = shortage(job, plan)
    if not reason and (group.get("Update") or {}).get("MaxParallel"):
        at_once = group | {"Update": group["Update"] | {"MaxParallel": 0, "Canary": 0, "AutoPromote": False}}
        whole = job | {"TaskGroups": [at_once if each is group else each for each in job["TaskGroups"]]}
        reason = shortage(job, remote.plan(whole))
    return reason or _why_last_core(remote, job, group)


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


def _why_last_core(remote: RemoteJob, job: Json, group: Json) -> str | None:
    """The scheduler allows it. Then the allocation fails, and the client's next restart kills others."""
    if not (asked := sum(Sizes.of(task).cores for task in group["Tasks"])):
        return None
    nodes = remote.client.get_all("/v1/nodes", resources=True)
    allocations = remote.client.get_all("/v1/allocations", namespace=ALL_NAMESPACES, resources=True, task_states=False)
    for node in nodes:
        if node["SchedulingEligibility"] == "eligible" and job.get("NodePool") in ("all", node["NodePool"]):
            here = [each for each in allocations if each["NodeID"] == node["ID"]]
            if could_take_last_core(node, here, job, group, asked):
                return f"It could take the last shared core of {node['Name']}, which breaks that Nomad client."
    return None


def could_take_last_core(node: Json, allocations: Iterable[Json], job: Json, group: Json, asked: int) -> bool:
    """At any step of the rollout, with any of the group's old allocations still there."""
    kept = ((node.get("ReservedResources") or {}).get("Cpu") or {}).get("ReservedCpuCores") or []
    free = len(set(node["NodeResources"]["Cpu"].get("ReservableCpuCores") or []) - set(kept))
    own: Counter[int] = Counter()
    for allocation in allocations:
        if allocation["ClientStatus"] in ("pending", "running", "unknown"):
            tasks = allocation["AllocatedResources"]["Tasks"].values()
            free -= (cores := sum(len(task["Cpu"].get("ReservedCores") or []) for task in tasks))
            whose = (allocation["Namespace"], allocation["JobID"], allocation["TaskGroup"])
            own[cores] += whose == (job["Namespace"], job["ID"], group["Name"])
    frees = {free}
    for cores in own.elements():
        frees |= {each + cores for each in frees}
    rules = [*(job.get("Constraints") or []), *(group.get("Constraints") or [])]
    is_alone = any(rule["Operand"] == "distinct_hosts" and rule.get("RTarget") != "false" for rule in rules)
    return any(asked * count in frees for count in range(1, (1 if is_alone else group["Count"]) + 1))
