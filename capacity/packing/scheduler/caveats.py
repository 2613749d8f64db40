"""Each rule that the simulator cannot follow, by the group that has it."""

from collections.abc import Iterator, Sequence

from capacity.packing.model import Group
from capacity.packing.scheduler.attributes import Attributes
from capacity.packing.scheduler.blocks import at, at_every_level, constraint_of, in_resources, listed, volumes
from capacity.packing.scheduler.filters import COUNTING_OPERATORS
from capacity.packing.scheduler.spreading import has_zero_target

PREEMPTION_GAP = 10  # Nomad evicts only allocations whose priority is at least this much lower
FEW_DYNAMIC_PORTS = 1000


def caveats_of(attributes: Attributes, groups: Sequence[Group]) -> list[str]:
    hosts, lowest = attributes.hosts, min((group.priority for group in groups), default=0)
    dynamic = {name for host in hosts for name, each in (host.spec.get("HostVolumes") or {}).items() if at(each, "ID")}
    ranges = [[at(host.spec, "NodeResources", key) for key in ("MinDynamicPort", "MaxDynamicPort")] for host in hosts]
    has_few_ports = any(first and last and last - first < FEW_DYNAMIC_PORTS for first, last in ranges)
    found = (
        f"{group.label}: {caveat}"
        for group in groups
        for caveat in (
            *_of_constraints(group, attributes),
            *_of_spreads(group),
            *_of_volumes(group, dynamic),
            *_of_resources(group, has_few_ports),
            *_of_preemption(group, lowest),
        )
    )
    return list(dict.fromkeys(found))


def _of_constraints(group: Group, attributes: Attributes) -> Iterator[str]:
    for key, outcome in (
        ("Constraints", "constraint {} cannot be evaluated, so every node is taken to meet it."),
        ("Affinities", "affinity {} cannot be evaluated, so no node is taken to match it."),
    ):
        for each in map(constraint_of, at_every_level(group, key)):
            if each.operator not in COUNTING_OPERATORS and attributes.meeting(each) is None:
                yield outcome.format(each)


def _of_spreads(group: Group) -> Iterator[str]:
    if has_zero_target(group):
        yield "its spread target of 0% is only approximated, so Nomad may choose other nodes."


def _of_volumes(group: Group, dynamic: set[str]) -> Iterator[str]:
    for volume in volumes(group):
        source = volume.get("Source")
        if volume.get("Type") == "csi":
            yield f"CSI volume {source} is taken to be within reach of every node."
        elif volume.get("PerAlloc"):
            yield f"any node with one of the host volumes {source}[n] is taken to suit any of its allocations."
        elif volume.get("Sticky") or source in dynamic:
            yield f"the claims and access modes of host volume {source} are not checked."


def _of_resources(group: Group, has_few_ports: bool) -> Iterator[str]:
    for device in in_resources(group, "Devices"):
        if device.get("Constraints") or device.get("Affinities"):
            yield f"{device['Name']} devices are counted, but the constraints and affinities on them are not evaluated."
    if any(at(task, "Resources", "NUMA", "Affinity") == "require" for task in listed(group.spec, "Tasks")):
        yield "its cores are counted, but not whether they share a NUMA node."
    if any(network.get("MBits") for network in in_resources(group, "Networks")):
        yield "the bandwidth that its tasks ask for is not counted."
    if has_few_ports and any(network.get("DynamicPorts") for network in listed(group.spec, "Networks")):
        yield "dynamic ports are not counted, and some nodes have few."


def _of_preemption(group: Group, lowest_priority: int) -> Iterator[str]:
    if group.type == "system" and group.priority - lowest_priority >= PREEMPTION_GAP:
        yield "on a full node, Nomad may evict jobs of lower priority for it. Preemption is not simulated."
