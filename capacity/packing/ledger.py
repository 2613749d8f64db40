"""Which allocations are on which host, and what room is left. `g` is the index of a group and `h` that of a host."""

import copy
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from capacity.packing.model import Group, Host, Placement
from capacity.packing.scheduler import explaining
from capacity.packing.scheduler.attributes import Mask, Numbers, attribute_of
from capacity.packing.scheduler.rules import Rules
from capacity.packing.scheduler.tally import Tally

ENDLESS = 2**62


class Ledger:
    """Change it only through its methods. Free amounts are negative on a host that is overfull."""

    def __init__(self, hosts: Sequence[Host], groups: Sequence[Group], placement: Placement | None = None) -> None:
        self.hosts, self.groups, self.rules = hosts, groups, Rules(hosts, groups)
        self.cpu_mhz = _numbers([host.cpu_mhz for host in hosts])
        self.memory_mib = _numbers([host.memory_mib for host in hosts])
        self.mhz_per_core = _numbers([round(host.mhz_per_core) for host in hosts])
        self.free_cpu_mhz, self.free_memory_mib = self.cpu_mhz.copy(), self.memory_mib.copy()
        self.free_disk_mib = _numbers([ENDLESS if host.disk_mib is None else host.disk_mib for host in hosts])
        self.free_cores = _numbers([host.reservable_cores for host in hosts])
        self.free_allocations = _numbers([host.spec.get("NodeMaxAllocs") or ENDLESS for host in hosts])
        self.is_open = np.ones(len(hosts), bool)
        self._by_group, self._by_host = Tally(len(groups)), Tally(len(hosts))
        for g, places in enumerate(placement or ()):
            for h, count in Counter(places).items():
                self._change(g, h, count)

    def copy(self) -> Self:
        twin = copy.copy(self)
        vars(twin).update(
            {name: part.copy() for name, part in vars(self).items() if isinstance(part, np.ndarray | Tally)}
        )
        return twin

    def add(self, g: int, h: int) -> None:
        """Whether it fits or not."""
        self._change(g, h, 1)

    def remove(self, g: int, h: int) -> None:
        if h not in self.hosts_of(g):
            raise ValueError(f"{self.groups[g].label} has no allocation on {self.hosts[h].name}")
        self._change(g, h, -1)

    def close(self, h: int) -> None:
        """It takes no more. What is on it stays until it is removed."""
        self.is_open[h] = False

    def _change(self, g: int, h: int, count: int) -> None:
        g, h = int(g), int(h)
        size = self.groups[g].size
        self.free_cpu_mhz[h] -= count * self.cpu_ask_mhz(g, h)
        self.free_memory_mib[h] -= count * size.memory_mib
        self.free_disk_mib[h] -= count * size.disk_mib
        self.free_allocations[h] -= count
        if size.cores:
            self.free_cores[h] -= count * size.cores
        self._by_group.change(g, h, count)
        self._by_host.change(h, g, count)

    def placement(self) -> list[list[int]]:
        return [_repeated(counts) for counts in self._by_group.rows]

    def on_host(self, h: int) -> list[int]:
        """The group of each allocation on it."""
        return _repeated(self._by_host.rows[h])

    def hosts_of(self, g: int) -> Mapping[int, int]:
        """How many allocations of the group each host has, if any."""
        return self._by_group.rows[g]

    def allocations(self, g: int, h: Any) -> Any:
        """How many of the group's are on that host, or on each of those."""
        counts = self.hosts_of(g)
        if isinstance(h, int):
            return counts.get(h, 0)
        by_host = np.zeros(len(self.hosts), np.int64)
        by_host[list(counts)] = list(counts.values())
        return by_host[h]

    def groups_on(self, h: int) -> Mapping[int, int]:
        return self._by_host.rows[h]

    def cpu_ask_mhz(self, g: int, h: Any = slice(None)) -> Any:
        """With its reserved cores at the speed of that host, or of each of those."""
        size = self.groups[g].size
        return size.cpu_mhz + size.cores * self.mhz_per_core[h] if size.cores else size.cpu_mhz

    def room(self, g: int, h: Any = slice(None)) -> Iterator[tuple[str, Any]]:
        """Each resource in the order in which Nomad looks at them, and whether the host or hosts have enough."""
        size = self.groups[g].size
        if size.cores:
            yield "free cores", self.free_cores[h] >= size.cores
        yield "room under node_max_allocs", self.free_allocations[h] > 0
        yield "CPU", self.free_cpu_mhz[h] >= self.cpu_ask_mhz(g, h)
        yield "memory", self.free_memory_mib[h] >= size.memory_mib
        yield "disk", self.free_disk_mib[h] >= size.disk_mib

    def has_room(self, g: int, h: int) -> bool:
        return all(is_enough for _, is_enough in self.room(g, h))

    def feasible(self, g: int) -> Mask:
        """The eligible hosts that pass its filters, full or closed as they may be. It is shared and read-only."""
        return self.rules.feasible(g)

    def fitting(self, g: int) -> Mask:
        fitting = self.feasible(g) & self.is_open
        for _, is_enough in self.room(g):
            fitting &= is_enough
        for quota in self.rules.quotas(g):
            fitting &= quota.allowing(self)
        return fitting

    def fits(self, g: int, h: int) -> bool:
        return bool(
            self.is_open[h]
            and self.feasible(g)[h]
            and self.has_room(g, h)
            and all(quota.allows(self, h) for quota in self.rules.quotas(g))
        )

    def why_not(self, g: int) -> str:
        """What keeps one more allocation off the hosts."""
        return explaining.why_not(self, g)

    def why_infeasible(self, g: int, h: int) -> str:
        """The first filter that rules the host out, or "" if it is `feasible`."""
        return next((each.reason for each in self.rules.filters(g) if not each.passing[h]), "")

    def attribute(self, h: int, target: str) -> str | None:
        return attribute_of(self.hosts[h], target)

    @cached_property
    def caveats(self) -> list[str]:
        return self.rules.caveats()


def _numbers(values: list[int]) -> Numbers:
    return np.array(values, np.int64)


def _repeated(counts: Mapping[int, int]) -> list[int]:
    return [index for index, count in counts.items() for _ in range(count)]
