"""What a plan's moves respect, beyond the scheduler's own rules."""

import numpy as np

from capacity.packing.ledger import Ledger
from capacity.packing.model import Group
from capacity.packing.scheduler.attributes import Mask
from capacity.packing.scheduler.blocks import at, volumes


def what_pins(group: Group) -> str:
    """Why an allocation must stay on its node, or "" if it may move."""
    if group.is_unread:
        return "a job that cannot be read"
    if any(volume.get("Type") != "csi" for volume in volumes(group)):
        return "a host volume"
    return "a sticky disk" if at(group.spec, "EphemeralDisk", "Sticky") else ""


def replicas(ledger: Ledger, g: int) -> int:
    return sum(ledger.hosts_of(g).values())


class Apartness:
    """A service that starts out on several nodes, or in several datacenters, must not end up in one."""

    def __init__(self, start: Ledger) -> None:
        self._hosts = np.arange(len(start.hosts))
        self._datacenters = start.rules.attributes.column("${node.datacenter}").codes
        self._datacenter_of: list[int] = self._datacenters.tolist()
        services = [g for g, group in enumerate(start.groups) if group.type == "service" and len(start.hosts_of(g)) > 1]
        self._replicas = {g: replicas(start, g) for g in services}
        self._across_datacenters = {g for g in services if not self._is_in_one_datacenter(start, g)}

    def narrowed(self, ledger: Ledger, g: int, hosts: Mask) -> Mask:
        """Those of the hosts that may take an allocation which has been taken off its own."""
        barred = self._barred(ledger, g)
        return hosts if barred is None else hosts & ~barred

    def allows(self, ledger: Ledger, g: int, h: int) -> bool:
        barred = self._barred(ledger, g)
        return barred is None or not barred[h]

    def _barred(self, ledger: Ledger, g: int) -> Mask | None:
        """The one place of all the other replicas, if there is one and this is the last to be placed."""
        held = ledger.hosts_of(g)
        if g not in self._replicas or not held:
            return None
        first = next(iter(held))
        if g not in self._across_datacenters:
            return np.equal(self._hosts, first) if held[first] + 1 == self._replicas[g] else None
        is_last = self._is_in_one_datacenter(ledger, g) and replicas(ledger, g) + 1 == self._replicas[g]
        return np.equal(self._datacenters, self._datacenter_of[first]) if is_last else None

    def _is_in_one_datacenter(self, ledger: Ledger, g: int) -> bool:
        datacenters = map(self._datacenter_of.__getitem__, ledger.hosts_of(g))
        first = next(datacenters)
        return all(each == first for each in datacenters)
