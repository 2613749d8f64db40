"""All that a plan finds, but for its forecasts."""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise

import msgspec
import numpy as np

from capacity.errors import UserError
from capacity.packing.adding import extend
from capacity.packing.algorithms import compare_algorithms
from capacity.packing.balance import balance
from capacity.packing.draining.consolidation import consolidate, unchanged
from capacity.packing.draining.report import draining_of
from capacity.packing.draining.spares import Spares
from capacity.packing.headroom import headroom
from capacity.packing.layouts import layout, unplaced_in
from capacity.packing.ledger import Ledger
from capacity.packing.losses import resilience
from capacity.packing.mobility import replicas
from capacity.packing.model import Fleet, TaskAsk
from capacity.packing.progress import Progress
from capacity.packing.results import Result
from capacity.packing.scenario import BalanceTarget, Scenario
from capacity.packing.settling import settle
from capacity.packing.shapes import shape_outcomes
from capacity.packing.summary import summary
from capacity.packing.supposing import check_fits_a_node, check_scenario, check_target, supposed_groups, supposed_hosts
from capacity.packing.usage import Usage
from capacity.packing.wording import counted, some_of

MOST_CAVEATS = 100


def answer(
    fleet: Fleet,
    scenario: Scenario,
    usage: Usage | None,
    *,
    advised: Mapping[str, TaskAsk],
    target: BalanceTarget,
    progress: Callable[[float, str], None],
) -> Result:
    """`advised` holds the recommended asks by workload. `progress` gets a share from 0 to 1, and what is being done."""
    check_scenario(scenario)
    check_target(target)
    if not fleet.hosts:
        raise UserError("There are no nodes to plan for. Connect Nomad or start an agent first.")
    hosts, groups = supposed_hosts(fleet.hosts, scenario), supposed_groups(fleet, scenario, advised)
    for group in groups[len(fleet.groups) :]:
        check_fits_a_node(group, hosts)
    algorithm, seed, part = scenario.algorithm or fleet.algorithm, scenario.seed, _parts(progress, len(scenario.shapes))

    part("Placing the scenario")
    today = Ledger(fleet.hosts, fleet.groups, fleet.placement)
    start, missing = settle(today, hosts, groups, algorithm, seed)
    enlarged, hopeless = extend(start, missing, algorithm, seed) if missing else (start, missing)
    spares = Spares(scenario.spare_nodes, algorithm, seed)
    if len(enlarged.hosts) > len(hosts):
        enlarged = spares.add(enlarged)
    added = len(enlarged.hosts) - len(hosts)
    # A job that no node would admit is no reason to keep nodes. One that only lacks room is.
    may_drain = not added and not any(start.feasible(g).any() or _has_run(today, g) for g in missing)
    searching = part("Finding the nodes to drain")
    found = consolidate(start, spares, seed, searching) if may_drain else unchanged(enlarged)
    now = resilience(spares.losing(start), part("Losing each node and datacenter"))
    losing = part("Losing each of those that are left")
    later = now if found.ledger is start else resilience(spares.losing(found.ledger), losing)
    result = Result(
        fits=not missing,
        summary="",
        unplaced=unplaced_in(start, missing),
        before=layout(today, usage, []),
        after=layout(found.ledger, usage, unplaced_in(enlarged, hopeless)),
        draining=draining_of(found, spares, added, may_drain),
        scheduling=compare_algorithms(start, algorithm, usage, seed, part("Comparing bin packing with spreading")),
        shapes=shape_outcomes(start, scenario, algorithm, usage, part("Trying other shapes")),
        headroom=headroom(start),
        resilience=now,
        resilience_after=later,
        balance=balance(start, target, algorithm),
        caveats=list(_caveats(today, start)),
    )
    progress(1, "Done")
    return msgspec.structs.replace(result, summary=summary(result, scenario.spare_nodes))


def _parts(report: Callable[[float, str], None], shapes: int) -> Callable[[str], Progress]:
    """Each call begins the next part. The numbers are roughly how long each takes on a large fleet."""
    lengths = np.array([0, 1, 6, 2, 3, 5, 7 * shapes, 1])
    edges = (np.cumsum(lengths) / lengths.sum()).tolist()
    whole, spans = Progress(report), pairwise(edges)
    return lambda doing: whole.part(*next(spans), doing)


def _has_run(today: Ledger, g: int) -> bool:
    return g < len(today.groups) and replicas(today, g) > 0


def _caveats(today: Ledger, start: Ledger) -> Iterator[str]:
    if overfull := np.flatnonzero((start.free_cpu_mhz < 0) | (start.free_memory_mib < 0)).tolist():
        names = some_of([start.hosts[h].name for h in overfull])
        yield f"More is asked of {names} than can be handed out there. As that is so today, it counts as fitting."
    displaced = sum(
        max(0, count - start.hosts_of(g).get(h, 0))
        for g in range(len(today.groups))
        for h, count in today.hosts_of(g).items()
    )
    if displaced:
        yield (
            f"The scenario leaves no room for {counted(displaced, 'allocation')} on the node of today. The moves"
            " start from one guess at where Nomad would put them, so plan again once the scenario has come true."
        )
    yield from start.caveats[:MOST_CAVEATS]
    if left_out := len(start.caveats[MOST_CAVEATS:]):
        yield f"And {left_out:,} more like these."
