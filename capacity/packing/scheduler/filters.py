"""What a group needs of a host, whatever else is on it. Equal needs are equal values, so each is worked out once."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Protocol

from capacity.packing.model import Group, Host
from capacity.packing.scheduler.attributes import attribute_of
from capacity.packing.scheduler.blocks import (
    Block,
    Constraint,
    Port,
    at,
    at_every_level,
    constraint_of,
    listed,
    static_ports,
    volumes,
)

COUNTING_OPERATORS = ("distinct_hosts", "distinct_property")


class Need(Protocol):
    """As text, it says what is wrong with a host that does not meet it."""

    def is_met(self, host: Host) -> bool: ...


@dataclass(frozen=True)
class Eligible:
    def is_met(self, host: Host) -> bool:
        return host.is_eligible

    def __str__(self) -> str:
        return "not eligible"


@dataclass(frozen=True)
class InDatacenters:
    patterns: tuple[str, ...]

    def is_met(self, host: Host) -> bool:
        return any(fnmatchcase(host.datacenter, re.sub(r"([?[])", r"[\1]", each)) for each in self.patterns)

    def __str__(self) -> str:
        return f"not in datacenter {' or '.join(self.patterns)}"


@dataclass(frozen=True)
class InPool:
    name: str

    def is_met(self, host: Host) -> bool:
        return self.name in ("all", host.pool)

    def __str__(self) -> str:
        return f"not in pool {self.name}"


@dataclass(frozen=True)
class Driver:
    name: str

    def is_met(self, host: Host) -> bool:
        if driver := at(host.spec, "Drivers", self.name):
            return bool(driver.get("Detected") and driver.get("Healthy"))
        return str(at(host.spec, "Attributes", f"driver.{self.name}")).lower() in ("1", "t", "true")

    def __str__(self) -> str:
        return f"no healthy {self.name} driver"


@dataclass(frozen=True)
class HostVolume:
    source: str
    is_written: bool
    is_per_allocation: bool

    def is_met(self, host: Host) -> bool:
        return any(not (self.is_written and each.get("ReadOnly")) for each in self.found_on(host))

    def found_on(self, host: Host) -> list[Block]:
        pattern = re.escape(self.source) + (r"\[\d+]" if self.is_per_allocation else "")
        return [
            each or {} for name, each in (host.spec.get("HostVolumes") or {}).items() if re.fullmatch(pattern, name)
        ]

    def __str__(self) -> str:
        return f"no {'writable ' * self.is_written}host volume {self.source}"


@dataclass(frozen=True)
class NetworkMode:
    mode: str

    def is_met(self, host: Host) -> bool:
        networks = listed(host.spec.get("NodeResources"), "Networks")
        return self.mode == "none" or any((each.get("Mode") or "host") == self.mode for each in networks)

    def __str__(self) -> str:
        return f"no {self.mode} network"


@dataclass(frozen=True)
class HostNetwork:
    name: str

    def is_met(self, host: Host) -> bool:
        return bool(_addresses(host, self.name))

    def __str__(self) -> str:
        return f"no host network {self.name}"


@dataclass(frozen=True)
class Unreserved:
    port: Port

    def is_met(self, host: Host) -> bool:
        lists = [each.get("ReservedPorts") for each in _addresses(host, self.port.network)]
        lists.append(at(host.spec, "ReservedResources", "Networks", "ReservedHostPorts"))
        ranges = re.findall(r"(\d+)(?:\s*-\s*(\d+))?", ",".join(filter(None, lists)))
        return not any(int(first) <= self.port.number <= int(last or first) for first, last in ranges)

    def __str__(self) -> str:
        return f"port {self.port.number} is reserved"


def _addresses(host: Host, network: str) -> list[Block]:
    alias, interfaces = attribute_of(host, network), listed(host.spec.get("NodeResources"), "NodeNetworks")
    return [each for interface in interfaces for each in listed(interface, "Addresses") if each.get("Alias") == alias]


def reach_of(group: Group) -> tuple[Need, ...]:
    """The hosts that meet these are those that Nomad shuffles and counts."""
    return Eligible(), InPool(group.pool), InDatacenters(group.datacenters)


def host_volume(volume: Block) -> HostVolume:
    return HostVolume(volume.get("Source") or "", not volume.get("ReadOnly"), bool(volume.get("PerAlloc")))


def needs_of(group: Group) -> Iterator[Need | Constraint]:
    yield from reach_of(group)
    yield from (Driver(task["Driver"]) for task in listed(group.spec, "Tasks") if task.get("Driver"))
    constraints = map(constraint_of, at_every_level(group, "Constraints"))
    yield from (each for each in constraints if each.operator not in COUNTING_OPERATORS)
    for network in listed(group.spec, "Networks")[:1]:
        yield NetworkMode(network.get("Mode") or "host")
        for port in listed(network, "ReservedPorts") + listed(network, "DynamicPorts"):
            yield HostNetwork(port.get("HostNetwork") or "default")
    yield from map(Unreserved, static_ports(group))
    yield from (host_volume(volume) for volume in volumes(group) if volume.get("Type") != "csi")
