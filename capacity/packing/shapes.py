"""The fleet on another kind of node."""

from dataclasses import replace

from capacity.packing.adding import extend, like, with_hosts
from capacity.packing.draining.consolidation import consolidate
from capacity.packing.draining.spares import Spares
from capacity.packing.layouts import layout, unplaced_in
from capacity.packing.ledger import Ledger
from capacity.packing.model import Algorithm, Host
from capacity.packing.progress import Progress
from capacity.packing.results import ShapeOutcome
from capacity.packing.scenario import Scenario, Shape
from capacity.packing.settling import settle
from capacity.packing.supposing import with_factors
from capacity.packing.usage import Usage
from capacity.units import MIB


def shape_outcomes(
    start: Ledger, scenario: Scenario, algorithm: Algorithm, usage: Usage | None, progress: Progress
) -> list[ShapeOutcome]:
    """The cheapest first, then those with no price by their number of nodes, then those that cannot hold the fleet."""
    count = len(scenario.shapes)
    outcomes = [
        _outcome(start, shape, scenario, algorithm, usage, progress.part(done / count, (done + 1) / count))
        for done, shape in enumerate(scenario.shapes)
    ]
    return sorted(outcomes, key=lambda o: (not o.node_count, o.monthly_cost is None, o.monthly_cost, o.node_count or 0))


def _outcome(
    start: Ledger, shape: Shape, scenario: Scenario, algorithm: Algorithm, usage: Usage | None, progress: Progress
) -> ShapeOutcome:
    hosts = [_reshaped(host, shape, scenario) for host in start.hosts]
    ledger, unplaced = settle(start, hosts, start.groups, algorithm, scenario.seed, tolerating=False)
    progress(0.15)
    if unplaced:
        ledger, unplaced = extend(ledger, unplaced, algorithm, scenario.seed)
    rows = unplaced_in(ledger, unplaced)
    if any(
        start.hosts_of(g) or start.feasible(g).any() for g in unplaced
    ):  # what no node suits is not the shape's fault
        return ShapeOutcome(shape, None, None, None, rows)
    kinds = {(host.pool, host.node_class, host.datacenter, host.environment): host for host in hosts}
    extra = [like(host, -1) for host in kinds.values() for _ in range(scenario.spare_nodes)]
    spares = Spares(scenario.spare_nodes, algorithm, scenario.seed)
    ledger = spares.add(with_hosts(ledger, extra))  # a constraint may tell nodes of one kind apart
    found = consolidate(ledger, spares, scenario.seed, progress.part(0.3, 0.9), with_moves=False)
    kept = layout(found.ledger, usage, rows)
    return ShapeOutcome(shape, len(kept.nodes), kept.monthly_cost, kept.risk, rows)


def _reshaped(host: Host, shape: Shape, scenario: Scenario) -> Host:
    """It stands in for the host, with its name, attributes, volumes, reserved resources and factors."""
    cpu_factor = (host.cpu_mhz + host.reserved_cpu_mhz) / (host.cpu_cores * host.mhz_per_core) if host.cpu_cores else 1
    memory_factor = (host.memory_mib + host.reserved_memory_mib) / max(1, host.memory_bytes // MIB)
    sizes = {"cpu.numcores": str(shape.cpu_cores), "memory.totalbytes": str(shape.memory_bytes)}
    machine = replace(
        host,
        cpu_cores=shape.cpu_cores,
        memory_bytes=shape.memory_bytes,
        reservable_cores=host.reservable_cores
        and max(0, host.reservable_cores + shape.cpu_cores - round(host.cpu_cores)),
        disk_mib=None,
        is_eligible=True,
        monthly_price=shape.monthly_price,
        spec={**host.spec, "Attributes": {**(host.spec.get("Attributes") or {}), **sizes}},
    )
    return with_factors(machine, scenario.cpu_factor or cpu_factor, scenario.memory_factor or memory_factor)
