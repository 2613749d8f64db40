"""Hosts and groups from Nomad's JSON."""

from dataclasses import replace
from typing import Any, cast

from capacity.nomad import nodes
from capacity.nomad.client import Json
from capacity.nomad.groups import phase_of
from capacity.packing.model import PLAIN_MHZ_PER_CORE, SYSTEM_TYPES, Group, Host, Phase, TaskAsk
from capacity.packing.scheduler.admission import admitted
from capacity.packing.scheduler.blocks import MOST, at
from capacity.units import MIB


def host_of(node: Json, **overrides: Any) -> Host:
    """A node whose memory a factor has inflated hides what it really has: pass `memory_bytes` for that."""

    def total_and_reserved(*keys: str) -> tuple[int, int]:
        return at(node, "NodeResources", *keys) or 0, at(node, "ReservedResources", *keys) or 0

    (cpu, reserved_cpu), (disk, reserved_disk) = (
        total_and_reserved("Cpu", "CpuShares"),
        total_and_reserved("Disk", "DiskMB"),
    )
    is_draining = node.get("Drain") or node.get("DrainStrategy")
    host = Host(
        id=node["ID"],
        name=node.get("Name") or node["ID"],
        cpu_mhz=max(0, cpu - reserved_cpu),
        memory_mib=nodes.schedulable_memory_mib(node),
        cpu_cores=nodes.core_count(node),
        memory_bytes=nodes.memory_mib(node) * MIB,
        mhz_per_core=nodes.real_mhz_per_core(node) or PLAIN_MHZ_PER_CORE,
        reserved_cpu_mhz=reserved_cpu,
        reserved_memory_mib=total_and_reserved("Memory", "MemoryMB")[1],
        reservable_cores=_reservable_cores(node),
        disk_mib=max(0, disk - reserved_disk) if disk else None,
        datacenter=node.get("Datacenter") or "default",
        pool=node.get("NodePool") or "default",
        node_class=node.get("NodeClass") or "",
        is_eligible=node.get("Status") == "ready"
        and node.get("SchedulingEligibility") != "ineligible"
        and not is_draining,
        spec=node,
    )
    return replace(host, **overrides)


def _reservable_cores(node: Json) -> int:
    if cores := at(node, "NodeResources", "Processors", "Topology", "Cores"):
        return sum(not core.get("Disable") for core in cores)
    return len(at(node, "NodeResources", "Cpu", "ReservableCpuCores") or [])


def groups_of(job: Json) -> list[Group]:
    """Takes a job as it is stored, or as `nomad job run -output` or `nomad job inspect` prints it."""
    job = admitted(job)
    name = f"{job['Namespace']}/{job['ID']}"
    shared = {key: value for key, value in job.items() if key != "TaskGroups"}
    return [
        Group(
            job=name,
            name=group["Name"],
            count=group["Count"],
            tasks=tuple(_ask(f"{name}/{group['Name']}/{task['Name']}", task) for task in group["Tasks"]),
            type=job["Type"],
            priority=job["Priority"],
            disk_mib=min(group["EphemeralDisk"]["SizeMB"], MOST),
            datacenters=tuple(job["Datacenters"]),
            pool=job["NodePool"],
            job_spec=shared,
            spec=group,
        )
        for group in job["TaskGroups"]
        if group["Count"] or job["Type"] not in SYSTEM_TYPES  # scaled to 0, even a system job runs nowhere
    ]


def _ask(workload: str, task: Json) -> TaskAsk:
    asked = {key: min(task["Resources"][key], MOST) for key in ("CPU", "Cores", "MemoryMB", "MemoryMaxMB", "SecretsMB")}
    memory_mib, most_mib = asked["MemoryMB"] + asked["SecretsMB"], asked["MemoryMaxMB"]
    return TaskAsk(
        workload=workload,
        cpu_mhz=0 if asked["Cores"] else asked["CPU"],
        memory_mib=memory_mib,
        cores=asked["Cores"],
        phase=cast(Phase, phase_of(task)),
        memory_limit_mib=None if most_mib < 0 else max(memory_mib, most_mib + asked["SecretsMB"]),
    )
