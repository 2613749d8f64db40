"""The risk of a placement: what its nodes would have gone through under the recorded use."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from capacity.packing.demand import LASTING_PHASES, Demand
from capacity.packing.model import Group, Host, Placement
from capacity.packing.results import Amount, NodeRisk, Risk
from capacity.packing.usage import Usage
from capacity.units import DAY, MINUTE

ROUNDING = 1e-5  # of sums in 32 bits: a node that is exactly full does not overflow


@dataclass(frozen=True)
class _Placed:
    group: Group
    count_by_host: Counter[int]
    mhz_per_core: float  # of its slowest host, where an ask in MHz is the most cores


@dataclass(frozen=True)
class _Load:
    """Of one resource, by host, with the system's own use."""

    mean: list[float]
    peak: list[float]
    storm: list[float]
    minutes_over: list[float]
    is_over: NDArray[np.bool_]  # at each step


def replay(
    hosts: Sequence[Host], groups: Sequence[Group], placement: Placement, usage: Usage | None
) -> tuple[Risk | None, list[NodeRisk | None]]:
    """A host's risk is `None` if none of its tasks has history. Shares are of the hosts that run something."""
    placed = [
        _Placed(group, Counter(where), min(hosts[host].mhz_per_core for host in where))
        for group, where in zip(groups, placement, strict=True)
        if len(where)
    ]
    if usage is None:
        return None, [None] * len(hosts)
    cpu_demand, memory_demand = Demand(usage, usage.cpu, "cpu_cores"), Demand(usage, usage.memory, "memory_bytes")
    busy = {host for each in placed for host in each.count_by_host}
    measured = {host for each in placed if _has_history(each, cpu_demand, memory_demand) for host in each.count_by_host}
    if not measured:
        return None, [None] * len(hosts)
    cpu = _load(cpu_demand, placed, [host.system_cores for host in hosts], [host.cpu_cores for host in hosts])
    memory = _load(memory_demand, placed, [host.system_bytes for host in hosts], [host.memory_bytes for host in hosts])
    risk = _risk(hosts, sorted(busy), usage, cpu, memory, _measured_share(placed, memory_demand))
    unknown = busy - measured
    return risk, [None if host in unknown else _node_risk(host, cpu, memory) for host in range(len(hosts))]


def _has_history(placed: _Placed, *demands: Demand) -> bool:
    return any(demand.row_of(task) is not None for demand in demands for task in placed.group.tasks)


def _load(demand: Demand, placed: list[_Placed], system: Sequence[float], physical: Sequence[float]) -> _Load:
    totals = np.repeat(np.array(system, np.float32)[:, None], len(demand.usage.steps), axis=1)
    by_host, storm = list(totals), list(system)
    for each in placed:
        use = demand.over_time(each.group, each.mhz_per_core)
        start = float(demand.at_start(each.group, each.mhz_per_core))
        for host, count in each.count_by_host.items():
            by_host[host] += use if count == 1 else use * count
            storm[host] += start * count
    is_over = totals > np.array(physical, np.float32)[:, None] * (1 + ROUNDING)
    minutes_over = np.count_nonzero(is_over, axis=1) * demand.usage.step_seconds / MINUTE
    return _Load(totals.mean(axis=1).tolist(), totals.max(axis=1).tolist(), storm, minutes_over.tolist(), is_over)


def _node_risk(host: int, cpu: _Load, memory: _Load) -> NodeRisk:
    return NodeRisk(
        used=Amount(cpu.mean[host], round(memory.mean[host])),
        peak=Amount(cpu.peak[host], round(memory.peak[host])),
        memory_overflow_minutes=memory.minutes_over[host],
        cpu_contention_minutes=cpu.minutes_over[host],
        storm=Amount(cpu.storm[host], round(memory.storm[host])),
    )


def _risk(hosts: Sequence[Host], busy: list[int], usage: Usage, cpu: _Load, memory: _Load, measured: float) -> Risk:
    day = (usage.steps - usage.steps[0]) * usage.step_seconds // DAY
    first_of_day = np.unique(day, return_index=True)[1]
    return Risk(
        days=len(usage.steps) * usage.step_seconds / DAY,
        measured_share=measured,
        memory_overflow_minutes=sum(memory.minutes_over[host] for host in busy),
        cpu_contention_minutes=sum(cpu.minutes_over[host] for host in busy),
        overflow_node_day_share=float(np.logical_or.reduceat(memory.is_over[busy], first_of_day, axis=1).mean()),
        contention_node_minute_share=float(cpu.is_over[busy].mean()),
        storm_overflow_nodes=[
            hosts[host].name for host in busy if memory.storm[host] > hosts[host].memory_bytes * (1 + ROUNDING)
        ],
    )


def _measured_share(placed: list[_Placed], memory: Demand) -> float:
    # A task that asks for nothing weighs a little, so that a fleet with no limits has a share too.
    tasks = [
        (each.count_by_host.total() * max(task.memory_mib, 1), memory.known_share(each.group, task))
        for each in placed
        for task in each.group.tasks
        if task.phase in LASTING_PHASES
    ]
    return sum(asked * known for asked, known in tasks) / max(sum(asked for asked, _ in tasks), 1)
