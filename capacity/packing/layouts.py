"""A ledger as a result shows it."""

from collections.abc import Mapping, Sequence

import numpy as np

from capacity.packing.ledger import Ledger
from capacity.packing.model import Host
from capacity.packing.replay import replay
from capacity.packing.results import Amount, Layout, NodeLoad, NodeRisk, Unplaced
from capacity.packing.usage import Usage
from capacity.packing.wording import counted
from capacity.units import MIB

MOST_GROUPS = 100


def layout(ledger: Ledger, usage: Usage | None, unplaced: list[Unplaced]) -> Layout:
    risk, node_risks = replay(ledger.hosts, ledger.groups, ledger.placement(), usage)
    kept = np.flatnonzero(ledger.is_open).tolist()
    nodes = [_node_load(ledger, h, node_risks[h]) for h in kept]
    return Layout(nodes, monthly_cost([ledger.hosts[h] for h in kept]), risk, unplaced)


def monthly_cost(hosts: Sequence[Host]) -> float | None:
    prices = [host.monthly_price for host in hosts if host.monthly_price is not None]
    return round(sum(prices), 2) if len(prices) == len(hosts) else None


def amount(host: Host, cpu_mhz: float, memory_mib: float) -> Amount:
    return Amount(round(float(cpu_mhz) / host.mhz_per_core, 3), int(memory_mib) * MIB)


def unplaced_in(ledger: Ledger, counts: Mapping[int, int], most: int = MOST_GROUPS) -> list[Unplaced]:
    """The worst first. Beyond `most` groups, one row stands for the rest, so that the counts still add up."""
    worst = sorted(counts, key=lambda g: -counts[g])
    listed, rest = (worst, []) if len(worst) <= most else (worst[: most - 1], worst[most - 1 :])
    rows = [Unplaced(ledger.groups[g].label, counts[g], ledger.why_not(g)) for g in listed]
    if rest:
        reason = f"The first of them: {ledger.why_not(rest[0])}"
        rows.append(Unplaced(counted(len(rest), "other group"), sum(counts[g] for g in rest), reason))
    return rows


def _node_load(ledger: Ledger, h: int, risk: NodeRisk | None) -> NodeLoad:
    host = ledger.hosts[h]
    return NodeLoad(
        name=host.name,
        datacenter=host.datacenter,
        is_eligible=host.is_eligible,
        allocations=sum(ledger.groups_on(h).values()),
        physical=Amount(host.cpu_cores, host.memory_bytes),
        schedulable=amount(host, host.cpu_mhz, host.memory_mib),
        asked=amount(host, host.cpu_mhz - ledger.free_cpu_mhz[h], host.memory_mib - ledger.free_memory_mib[h]),
        risk=risk,
    )
