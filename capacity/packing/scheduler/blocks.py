"""The blocks of a job that bear on placement. Any may be missing or null."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from capacity.packing.model import Group

Block = Mapping[str, Any]

MOST = 2**36  # Nomad accepts asks so large that their sums would overflow. None of this size fits anywhere.


class Constraint(NamedTuple):
    left: str
    operator: str
    right: str

    def __str__(self) -> str:
        return " ".join(filter(None, self))


class Port(NamedTuple):
    network: str
    number: int


def at(block: Any, *keys: str) -> Any:
    for key in keys:
        block = block.get(key) if block else None
    return block


def listed(block: Block | None, key: str) -> list[Any]:
    return (block and block.get(key)) or []


def constraint_of(block: Block) -> Constraint:
    return Constraint(block.get("LTarget") or "", block.get("Operand") or "=", block.get("RTarget") or "")


def at_every_level(group: Group, key: str) -> list[Block]:
    """Of the job, the group and its tasks."""
    return [
        block for level in (group.job_spec, group.spec, *listed(group.spec, "Tasks")) for block in listed(level, key)
    ]


def in_resources(group: Group, key: str) -> list[Block]:
    return [block for task in listed(group.spec, "Tasks") for block in listed(task.get("Resources"), key)]


def volumes(group: Group) -> list[Block]:
    return list((group.spec.get("Volumes") or {}).values())


def static_ports(group: Group) -> list[Port]:
    return [
        Port(port.get("HostNetwork") or "default", port["Value"])
        for network in listed(group.spec, "Networks") + in_resources(group, "Networks")
        for port in listed(network, "ReservedPorts")
        if port.get("Value") and not port.get("IgnoreCollision")
    ]
