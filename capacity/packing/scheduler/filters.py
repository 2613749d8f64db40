"""What a group needs of a host, whatever else is on it. A need is a filter and its arguments: a cache's key."""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np

from capacity.packing.model import Group, Host
from capacity.packing.scheduler.attributes import Attributes, Mask, attribute_of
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


class Filter(NamedTuple):
    reason: str  # what is wrong with the other hosts
    passing: Mask


Need = tuple[Callable[..., Filter], *tuple[Any, ...]]


def reach_of(group: Group) -> tuple[Need, ...]:
    """The hosts that meet these are those that Nomad shuffles and counts."""
    return (_eligible,), (_pool, group.pool), (_datacenters, group.datacenters)


def needs_of(group: Group) -> Iterator[Need]:
    yield from reach_of(group)
    for task in listed(group.spec, "Tasks"):
        if task.get("Driver"):
            yield _driver, task["Driver"]
    for constraint in map(constraint_of, at_every_level(group, "Constraints")):
        if constraint.operator not in COUNTING_OPERATORS:
            yield _constraint, constraint
    for network in listed(group.spec, "Networks")[:1]:
        yield _network_mode, network.get("Mode") or "host"
        for block in listed(network, "ReservedPorts") + listed(network, "DynamicPorts"):
            yield _host_network, block.get("HostNetwork") or "default"
    for port in static_ports(group):
        yield _unreserved, port
    for volume in volumes(group):
        if volume.get("Type") != "csi":
            yield _host_volume, volume.get("Source") or "", not volume.get("ReadOnly"), bool(volume.get("PerAlloc"))


def _eligible(fleet: Attributes) -> Filter:
    return Filter("not eligible", fleet.where(lambda host: host.is_eligible))


def _pool(fleet: Attributes, name: str) -> Filter:
    return Filter(f"not in pool {name}", fleet.column("${node.pool}").where(lambda pool: name in ("all", pool)))


def _datacenters(fleet: Attributes, patterns: tuple[str, ...]) -> Filter:
    globs = [re.sub(r"([?[])", r"[\1]", each) for each in patterns]  # only * is special
    passing = fleet.column("${node.datacenter}").where(lambda name: any(fnmatchcase(name, each) for each in globs))
    return Filter(f"not in datacenter {' or '.join(patterns)}", passing)


def _driver(fleet: Attributes, name: str) -> Filter:
    def is_healthy(host: Host) -> bool:
        if driver := at(host.spec, "Drivers", name):
            return bool(driver.get("Detected") and driver.get("Healthy"))
        return str(at(host.spec, "Attributes", f"driver.{name}")).lower() in ("1", "t", "true")

    return Filter(f"no healthy {name} driver", fleet.where(is_healthy))


def _constraint(fleet: Attributes, constraint: Constraint) -> Filter:
    meeting = fleet.meeting(constraint)
    return Filter(
        f"constraint {constraint} is not met", np.ones(len(fleet.hosts), bool) if meeting is None else meeting
    )


def _host_volume(fleet: Attributes, source: str, is_written: bool, is_per_allocation: bool) -> Filter:
    pattern = re.compile(re.escape(source) + (r"\[\d+]" if is_per_allocation else ""))

    def has_it(host: Host) -> bool:
        found = (host.spec.get("HostVolumes") or {}).items()
        return any(pattern.fullmatch(name) and not (is_written and at(each, "ReadOnly")) for name, each in found)

    return Filter(f"no {'writable ' * is_written}host volume {source}", fleet.where(has_it))


def _network_mode(fleet: Attributes, mode: str) -> Filter:
    def has_it(host: Host) -> bool:
        networks = listed(host.spec.get("NodeResources"), "Networks")
        return mode == "none" or any((each.get("Mode") or "host") == mode for each in networks)

    return Filter(f"no {mode} network", fleet.where(has_it))


def _host_network(fleet: Attributes, name: str) -> Filter:
    return Filter(f"no host network {name}", fleet.where(lambda host: bool(_addresses(host, name))))


def _unreserved(fleet: Attributes, port: Port) -> Filter:
    def is_free(reserved: str) -> bool:
        ranges = re.findall(r"(\d+)(?:\s*-\s*(\d+))?", reserved)
        return not any(int(first) <= port.number <= int(last or first) for first, last in ranges)

    return Filter(f"port {port.number} is reserved", fleet.column(port.network, _reserved_ports).where(is_free))


def _reserved_ports(host: Host, network: str) -> str:
    lists = [each.get("ReservedPorts") for each in _addresses(host, network)]
    return ",".join(filter(None, [*lists, at(host.spec, "ReservedResources", "Networks", "ReservedHostPorts")]))


def _addresses(host: Host, network: str) -> list[Block]:
    alias, interfaces = attribute_of(host, network), listed(host.spec.get("NodeResources"), "NodeNetworks")
    return [each for interface in interfaces for each in listed(interface, "Addresses") if each.get("Alias") == alias]
