"""Why a node or a datacenter runs nothing but system jobs."""

from collections import Counter, defaultdict

import numpy as np

from capacity.packing.ledger import Ledger
from capacity.packing.model import Algorithm
from capacity.packing.results import Idle
from capacity.packing.wording import counted

MOST_IDLE, GROUPS_ASKED = 100, 200


def idle_places(ledger: Ledger, algorithm: Algorithm) -> tuple[list[Idle], int]:
    """Datacenters first. Also gives how many are left out."""
    groups = [g for g, group in enumerate(ledger.groups) if group.count and not group.is_system]
    is_busy = [any(not ledger.groups[g].is_system for g in ledger.groups_on(h)) for h in range(len(ledger.hosts))]
    by_datacenter = defaultdict(list)
    for h, host in enumerate(ledger.hosts):
        by_datacenter[host.datacenter].append(h)
    datacenters = [(name, hosts) for name, hosts in sorted(by_datacenter.items()) if not any(is_busy[h] for h in hosts)]
    nodes = [h for h, busy in enumerate(is_busy) if not busy]
    if not nodes:
        return [], 0
    reasons = _Reasons(ledger, groups, algorithm)
    idle = [Idle("datacenter", name, reasons.of(hosts)) for name, hosts in datacenters[:MOST_IDLE]]
    idle += [Idle("node", ledger.hosts[h].name, reasons.of([h])) for h in nodes[: MOST_IDLE - len(idle)]]
    return idle, len(datacenters) + len(nodes) - len(idle)


class _Reasons:
    def __init__(self, ledger: Ledger, groups: list[int], algorithm: Algorithm) -> None:
        self._ledger, self._groups, self._algorithm = ledger, groups, algorithm
        self._admitting, self._with_room = np.zeros((2, len(ledger.hosts)), np.int64)
        for g in groups:
            self._admitting += ledger.feasible(g)
            self._with_room += ledger.feasible(g) & np.logical_and.reduce([enough for _, enough in ledger.room(g)])

    def of(self, hosts: list[int]) -> str:
        """That of the host which comes nearest to being used."""
        ledger = self._ledger
        h = max(hosts, key=lambda h: (self._with_room[h], self._admitting[h], ledger.hosts[h].is_eligible))
        if not ledger.hosts[h].is_eligible:
            return "It is not eligible for new allocations: it is down, draining or marked ineligible."
        if not self._groups:
            return "There are no jobs to run, system jobs aside."
        if not self._admitting[h]:
            causes = Counter(ledger.why_infeasible(g, h) for g in self._groups[:GROUPS_ASKED]).most_common(3)
            return f"No job admits it: {'; '.join(cause for cause, _ in causes)}."
        if not self._with_room[h]:
            return "It is too small for every job that admits it."
        could = f"{counted(int(self._with_room[h]), 'group')} of {len(self._groups):,} could run here"
        if self._algorithm == "binpack":
            return f"{could}, but bin packing fills the nodes that are in use first."
        return f"{could}, but Nomad moves nothing by itself: it is used once jobs are placed again."
