"""What a plan supposes. With nothing set, it is the fleet as it is today."""

from typing import Any

import msgspec

from capacity.packing.model import Algorithm


class Shape(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A kind of node that could be bought."""

    name: str
    cpu_cores: int
    memory_bytes: int
    monthly_price: float | None = None


class NewJob(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Either these numbers, of one allocation, or a whole job in Nomad's JSON."""

    name: str = "new job"
    count: int = 1
    cpu_cores: float = 0
    memory_bytes: int = 0
    spec: dict[str, Any] | None = None


class Scenario(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    recommendations: bool = False  # asks are as advised
    # Of physical capacity. `None` leaves each node as it is.
    cpu_factor: float | None = None
    memory_factor: float | None = None
    growth_percent: float = 0  # more replicas, with their use
    shapes: tuple[Shape, ...] = ()  # each is tried in place of today's nodes
    new_job: NewJob | None = None
    algorithm: Algorithm | None = None  # `None` is the cluster's
    spare_nodes: int = 1  # that can be lost after draining: N+1
    seed: int = 0


class BalanceTarget(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """With no shares, each value should get a share as large as its share of the capacity."""

    attribute: str = "${node.datacenter}"
    percent_by_value: dict[str, float] = {}
