"""The hosts and groups that a scenario supposes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median

from capacity.errors import UserError
from capacity.packing.from_nomad import groups_of
from capacity.packing.model import Fleet, Group, Host, TaskAsk
from capacity.packing.scenario import BalanceTarget, NewJob, Scenario, Shape
from capacity.packing.wording import cores_and_memory
from capacity.units import MIB, TIB

MOST_FACTOR, MOST_GROWTH_PERCENT, MOST_SPARE_NODES, MOST_SHAPES = 100, 1000, 100, 10
MOST_CORES, MOST_MIB, MOST_PRICE = 4096, 64 * TIB // MIB, 10**9
MOST_NEW_ALLOCATIONS, MOST_ALLOCATIONS = 100_000, 500_000


def check_scenario(scenario: Scenario) -> None:
    for name, factor in (("CPU", scenario.cpu_factor), ("memory", scenario.memory_factor)):
        _check_range(f"The {name} factor", factor, 0.1, MOST_FACTOR)
    _check_range("Growth in percent", scenario.growth_percent, 0, MOST_GROWTH_PERCENT)
    _check_range("The number of spare nodes", scenario.spare_nodes, 0, MOST_SPARE_NODES)
    _check_range("The seed", scenario.seed, 0, 2**32 - 1)
    _check_range("The number of shapes", len(scenario.shapes), 0, MOST_SHAPES)
    for shape in scenario.shapes:
        _check_shape(shape)
    if scenario.new_job:
        _check_new_job(scenario.new_job)


def check_target(target: BalanceTarget) -> None:
    for value, percent in target.percent_by_value.items():
        _check_range(f"The share of {value!r} in percent", percent, 0, 100)
    _check_range("The sum of the shares in percent", round(sum(target.percent_by_value.values()), 1), 0, 100)


def supposed_hosts(hosts: Sequence[Host], scenario: Scenario) -> list[Host]:
    for host in hosts:
        _check_range(f"The price of the node {host.name!r}", host.monthly_price, 0, MOST_PRICE)
    return [with_factors(host, scenario.cpu_factor, scenario.memory_factor) for host in hosts]


def with_factors(host: Host, cpu_factor: float | None, memory_factor: float | None) -> Host:
    """Of what the machine really has, so that they do not compound with the factors that it has now."""
    if cpu_factor is not None:
        total_mhz = round(host.cpu_cores * host.mhz_per_core * cpu_factor)
        host = replace(host, cpu_mhz=max(0, total_mhz - host.reserved_cpu_mhz))
    if memory_factor is not None:
        total_mib = int(host.memory_bytes * memory_factor / MIB)
        host = replace(host, memory_mib=max(0, total_mib - host.reserved_memory_mib))
    return host


def supposed_groups(fleet: Fleet, scenario: Scenario, advised: Mapping[str, TaskAsk]) -> list[Group]:
    """Today's, in their order, and then the new job's."""
    asks = {**fleet.deploying, **(advised if scenario.recommendations else {})}
    groups = _grown([with_asks(group, asks) for group in fleet.groups], scenario.growth_percent)
    if scenario.new_job:
        groups += _new_groups(scenario.new_job, fleet)
    total = sum(group.count for group in groups if not group.is_system)
    _check_range("The number of allocations in a plan", total, 0, MOST_ALLOCATIONS)
    return groups


def check_fits_a_node(group: Group, hosts: Sequence[Host]) -> None:
    size = group.size

    def cpu_mhz(host: Host) -> float:
        return size.cpu_mhz + size.cores * round(host.mhz_per_core)

    def shortfall(host: Host) -> tuple[float, int]:
        return max(
            cpu_mhz(host) / max(host.cpu_mhz, 0.5), size.memory_mib / max(host.memory_mib, 0.5)
        ), -host.memory_mib

    largest = min(hosts, key=shortfall)
    if shortfall(largest)[0] > 1:
        asked = cores_and_memory(cpu_mhz(largest) / largest.mhz_per_core, size.memory_mib * MIB)
        offered = cores_and_memory(largest.cpu_mhz / largest.mhz_per_core, largest.memory_mib * MIB)
        raise UserError(
            f"One allocation of {group.label} asks for {asked}, which is more than any node has."
            f" The largest, {largest.name}, can hand out {offered}."
        )


def with_asks(group: Group, asks: Mapping[str, TaskAsk]) -> Group:
    tasks = tuple(replace(asks[t.workload], phase=t.phase) if t.workload in asks else t for t in group.tasks)
    return group if tasks == group.tasks else replace(group, tasks=tasks)


def _grown(groups: list[Group], percent: float) -> list[Group]:
    """What rounding leaves over passes to the group next in size, so the totals of replicas and of asks both hold."""
    if not percent:
        return groups
    grown, seen, added = list(groups), 0, 0
    for index, group in sorted(enumerate(groups), key=lambda pair: (pair[1].size.memory_mib, pair[1].size.cpu_mhz)):
        if not group.is_system:
            seen += group.count
            more = math.floor(seen * percent / 100 + 0.5) - added
            grown[index] = replace(group, count=group.count + more) if more else group
            added += more
    return grown


def _new_groups(job: NewJob, fleet: Fleet) -> list[Group]:
    if job.spec is None:
        cpu_mhz = math.ceil(job.cpu_cores * median(host.mhz_per_core for host in fleet.hosts))
        groups = [Group(job.name, "", job.count, (TaskAsk("", cpu_mhz, math.ceil(job.memory_bytes / MIB)),))]
    else:
        groups = list(groups_of(job.spec))
    # Under the name of a job that runs, it would share that job's rules and recorded use.
    taken = {group.job for group in fleet.groups}
    return [replace(group, job=f"{group.job} (new)") if group.job in taken else group for group in groups]


def _check_shape(shape: Shape) -> None:
    if not shape.name.strip():
        raise UserError("Give each shape a name.")
    _check_range(f"The number of cores of the shape {shape.name!r}", shape.cpu_cores, 1, MOST_CORES)
    _check_range(f"The memory of the shape {shape.name!r} in MiB", shape.memory_bytes // MIB, 1, MOST_MIB)
    _check_range(f"The price of the shape {shape.name!r}", shape.monthly_price, 0, MOST_PRICE)


def _check_new_job(job: NewJob) -> None:
    if job.spec is not None:
        count = sum(group.count for group in groups_of(job.spec))
    else:
        count = job.count
        _check_range("The new job's CPU in cores", job.cpu_cores, 0, MOST_CORES)
        _check_range("The new job's memory in MiB", job.memory_bytes // MIB, 0, MOST_MIB)
        if not job.cpu_cores and not job.memory_bytes:
            raise UserError("The new job asks for nothing. Give its CPU, its memory or both.")
    _check_range("The new job's count", count, 1, MOST_NEW_ALLOCATIONS)


def _check_range(what: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:  # NaN fails too
        raise UserError(f"{what} must be from {least:,} to {most:,}, not {value:,}.")
