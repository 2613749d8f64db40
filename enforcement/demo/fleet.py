"""Three environments that run the same hundred services, as one company would."""

import math
import random
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from capacity.protocol import Limits
from capacity.units import DAY, GIB, HOUR, MIB, MINUTE
from enforcement.demo.service import Service

HISTORY_SECONDS = 30 * DAY
TEAMS = ["shop", "checkout", "search", "catalog", "identity", "billing", "media", "messaging", "analytics", "shipping"]
PARTS = ["api", "web", "worker", "cache", "gateway", "indexer", "scheduler", "store", "report", "sync"]
LEAKING = {"billing/worker", "media/gateway", "messaging/api"}
THROTTLED = {"search/api", "checkout/worker", "analytics/indexer"}
TIGHT = {"identity/store", "catalog/web"}
IN_ONE_DATACENTER = {"checkout/store", "identity/cache", "billing/api"}
# The last is new, and only one workload has been let in.
DATACENTERS = {"east": 0.5, "west": 0.37, "north": 0.13}
LET_INTO_NORTH = {"analytics/worker"}
YOUNG = {"shipping/gateway": 5 * HOUR, "analytics/web": 3 * DAY}


class Tier(NamedTuple):
    nodes: int
    cpu_cores: int
    memory_bytes: int
    replicas: tuple[int, int]
    load: float
    weekend_share: float


TIERS = {
    "production": Tier(30, 16, 64 * GIB, (2, 5), 1, 0.6),
    "qa": Tier(18, 16, 48 * GIB, (1, 2), 0.25, 0.2),
    "development": Tier(12, 16, 48 * GIB, (1, 1), 0.08, 0.2),
}


@dataclass(frozen=True)
class Machine:
    name: str
    environment: str
    cpu_cores: int
    memory_bytes: int
    labels: dict[str, str]
    system_cores: float = 0.15
    system_bytes: int = 1200 * MIB


@dataclass(frozen=True)
class Fleet:
    machines: list[Machine]
    services: list[Service]


def build_fleet(epoch: int) -> Fleet:
    """The same fleet for the same `epoch`, which is when its history ends and its live reports begin."""
    machines, services = [], []
    for environment, tier in TIERS.items():
        own = _machines(environment)
        machines += own
        asked = {machine.name: 0 for machine in own}
        designs = [_design(environment, team, part, epoch) for team, part in product(TEAMS, PARTS)]
        for service in sorted(designs, key=lambda each: -(each.limits.memory_limit_bytes or 0)):
            replicas = 1 if service.run_seconds else random.Random(service.name).randint(*tier.replicas)
            nodes = _place(service, replicas, sorted(own, key=lambda machine: asked[machine.name]))
            for node in nodes:
                asked[node] += service.limits.memory_limit_bytes or 0
            services.append(replace(service, nodes=nodes))
    return Fleet(machines, services)


def _machines(environment: str) -> list[Machine]:
    tier = TIERS[environment]
    places = [name for name, share in DATACENTERS.items() for _ in range(round(share * tier.nodes))]
    return [
        Machine(
            f"{environment[:4]}-{number:02}",
            environment,
            tier.cpu_cores,
            tier.memory_bytes,
            {
                "datacenter": place,
                "class": "reserved" if number % 3 else "on-demand",
                "rack": f"{place}-{number % 2 + 1}",
            },
        )
        for number, place in enumerate(places, 1)
    ]


def _place(service: Service, replicas: int, emptiest_first: list[Machine]) -> tuple[str, ...]:
    """In each of its datacenters first, and then wherever there is most room."""
    allowed = ["west"] if service.name in IN_ONE_DATACENTER else ["east", "west"]
    allowed += ["north"] * (service.name in LET_INTO_NORTH)
    places = {each.name: each.labels["datacenter"] for each in emptiest_first if each.labels["datacenter"] in allowed}
    firsts = {place: name for name, place in reversed(places.items())}.values()
    return tuple(sorted(places, key=lambda name: name not in firsts)[:replicas])


def _design(environment: str, team: str, part: str, epoch: int) -> Service:
    name, tier = f"{team}/{part}", TIERS[environment]
    dice = random.Random(name)  # so that every environment has the same asks, as from one job file
    cpu_cores, memory_bytes = dice.uniform(0.1, 0.7), dice.uniform(250, 1400) * MIB
    warm_up_factor = dice.uniform(2, 4.5) if part in ("api", "cache", "indexer") and name not in LEAKING else 1
    every_seconds = dice.randint(2 * 24, 8 * 24) * HOUR
    limit = _round_up(memory_bytes * max(1.3 * warm_up_factor, dice.uniform(1.3, 4)), GIB // 2)
    service = Service(
        environment,
        name,
        "cgroup",
        nodes=(),
        limits=Limits(
            math.ceil(cpu_cores * (9 if warm_up_factor > 1 else 4)) + dice.randint(0, 1), memory_limit_bytes=limit
        ),
        cpu_cores=cpu_cores * tier.load,
        memory_bytes=memory_bytes * (0.45 + 0.55 * tier.load),
        first_start=epoch - YOUNG.get(name, HISTORY_SECONDS - dice.randint(0, 6 * HOUR)),
        every_seconds=every_seconds,
        daily_swing=dice.uniform(0.15, 0.6),
        weekend_share=tier.weekend_share if part in ("api", "web", "gateway") else 1,
        warm_up_seconds=dice.randint(60, 240) if warm_up_factor > 1 else 0,
        warm_up_factor=warm_up_factor,
        leader_factor=1.6 if name == "catalog/store" else 1,
    )
    if part in ("report", "sync"):
        hours = 24 if part == "report" else 3
        return replace(service, every_seconds=hours * HOUR, run_seconds=dice.randint(10, 40) * MINUTE)
    return _troubled(service) if environment == "production" else service


def _troubled(service: Service) -> Service:
    if service.name in LEAKING:
        room = (service.limits.memory_limit_bytes or 0) - 0.9 * service.memory_bytes
        return replace(service, every_seconds=4 * DAY, leak_bytes_per_second=room / (4 * DAY), daily_swing=0.05)
    if service.name in THROTTLED:
        return replace(service, cpu_cores=0.85 * (service.limits.cpu_limit_cores or 1))
    if service.name in TIGHT:
        return replace(service, memory_bytes=0.85 * (service.limits.memory_limit_bytes or 0))
    return service


def _round_up(amount: float, step: int) -> int:
    return math.ceil(amount / step) * step
