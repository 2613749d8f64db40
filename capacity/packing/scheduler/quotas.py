"""Limits on what some groups may hold together on one host, or on all hosts that share an attribute's value."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from capacity.packing.model import Group, Host
from capacity.packing.scheduler.attributes import Attributes, Mask, Numbers
from capacity.packing.scheduler.blocks import (
    MOST,
    Block,
    Constraint,
    Port,
    constraint_of,
    in_resources,
    listed,
    static_ports,
)

if TYPE_CHECKING:
    from capacity.packing.ledger import Ledger


@dataclass(frozen=True)
class Quota:
    reason: str
    weights: Mapping[int, int]  # what an allocation of each group counts for
    most: Numbers  # by host: the most that may be held already
    codes: Numbers | None = None  # hosts with the same code count together

    def slack(self, ledger: "Ledger") -> Numbers:
        """By host, how much more may be held after one more allocation. It is negative where none is allowed."""
        placed = [(h, count * weight) for g, weight in self.weights.items() for h, count in ledger.hosts_of(g).items()]
        if not placed:
            return self.most
        hosts, amounts = zip(*placed, strict=True)
        held = np.bincount(hosts, amounts, minlength=len(self.most))
        return self.most - (held if self.codes is None else np.bincount(self.codes, held)[self.codes]).astype(np.int64)

    def allowing(self, ledger: "Ledger") -> Mask:
        return self.slack(ledger) >= 0

    def allows(self, ledger: "Ledger", h: int) -> bool:
        if self.codes is not None:
            return bool(self.allowing(ledger)[h])
        counts = ledger.groups_on(h)
        return bool(sum(counts[g] * self.weights[g] for g in counts.keys() & self.weights.keys()) <= self.most[h])


class Quotas:
    def __init__(self, attributes: Attributes, groups: Sequence[Group]) -> None:
        self._attributes, self._groups = attributes, groups
        self._none = np.zeros(len(attributes.hosts), np.int64)
        self._devices = cache(lambda name: np.array([_device_count(host, name) for host in attributes.hosts], np.int64))

    def of(self, g: int) -> Iterator[Quota]:
        group = self._groups[g]
        if group.is_system:
            yield Quota("it runs there already", {g: 1}, self._none)
        if constraints := listed(group.job_spec, "Constraints"):
            yield from self._distinct(group, constraints, self._jobs[group.job])
        yield from self._distinct(group, listed(group.spec, "Constraints"), {g: 1})
        for port in static_ports(group):
            yield Quota(f"port {port.number} is taken", self._ports[port], self._none)
        for name, count in _devices_asked(group).items():
            yield Quota(f"too few free {name} devices", self._device_types[_type_of(name)], self._devices(name) - count)

    def _distinct(self, group: Group, blocks: list[Block], weights: Mapping[int, int]) -> Iterator[Quota]:
        for each in map(constraint_of, blocks):
            if (
                each.operator == "distinct_hosts"
                and each.right.lower() not in ("0", "f", "false")
                and not group.is_system
            ):
                yield Quota("distinct_hosts allows no more", weights, self._none)
            if each.operator == "distinct_property":
                codes = self._attributes.column(each.left).codes
                most = np.where(codes > 0, _allowed(each) - 1, -1)
                yield Quota(f"distinct_property on {each.left} allows no more", weights, most, codes)

    @cached_property
    def _jobs(self) -> dict[str, dict[int, int]]:
        jobs: dict[str, dict[int, int]] = defaultdict(dict)
        for g, group in enumerate(self._groups):
            jobs[group.job][g] = 1
        return jobs

    @cached_property
    def _ports(self) -> dict[Port, dict[int, int]]:
        ports: dict[Port, dict[int, int]] = defaultdict(dict)
        for g, group in enumerate(self._groups):
            for port in static_ports(group):
                ports[port][g] = 1
        return ports

    @cached_property
    def _device_types(self) -> dict[str, Counter[int]]:
        """By type, since "gpu" and "nvidia/gpu" ask for the same devices."""
        types: dict[str, Counter[int]] = defaultdict(Counter)
        for g, group in enumerate(self._groups):
            for name, count in _devices_asked(group).items():
                types[_type_of(name)][g] += count
        return types


def _allowed(constraint: Constraint) -> int:
    text = constraint.right or "1"
    return int(text) if text.isdecimal() and len(text) < 19 else 0


def _devices_asked(group: Group) -> dict[str, int]:
    asked: dict[str, int] = {}
    for device in in_resources(group, "Devices"):
        asked[device["Name"]] = asked.get(device["Name"], 0) + min(device.get("Count") or 1, MOST)
    return asked


def _type_of(name: str) -> str:
    """A name is type, vendor/type or vendor/type/model."""
    return name.split("/")[:2][-1]


def _device_count(host: Host, name: str) -> int:
    def names(device: Block) -> tuple[str, ...]:
        vendor, kind, model = (str(device.get(key)) for key in ("Vendor", "Type", "Name"))
        return kind, f"{vendor}/{kind}", f"{vendor}/{kind}/{model}"

    devices = [each for each in listed(host.spec.get("NodeResources"), "Devices") if name in names(each)]
    return sum(bool(instance.get("Healthy")) for device in devices for instance in listed(device, "Instances"))
