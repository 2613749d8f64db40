"""A consolidation as a result shows it."""

from collections.abc import Iterator

import numpy as np

from capacity.packing.draining.consolidation import Consolidation
from capacity.packing.draining.spares import Spares
from capacity.packing.mobility import what_pins
from capacity.packing.results import Draining, Move
from capacity.packing.wording import counted, some_of

MOST_MOVES = 5000


def draining_of(found: Consolidation, spares: Spares, nodes_to_add: int, fits: bool) -> Draining:
    hosts, groups = found.ledger.hosts, found.ledger.groups
    moves = [Move(groups[g].label, hosts[old].name, hosts[new].name) for g, old, new in found.moves[:MOST_MOVES]]
    return Draining(
        nodes=[hosts[h].name for h in found.drained],
        moves=moves,
        spare_nodes=spares.held(found.ledger),
        lower_bound=found.lower_bound,
        nodes_to_add=nodes_to_add,
        why_no_more=" ".join(_obstacles(found)) if fits else "Nothing is drained while allocations have no place.",
        moves_left_out=len(found.moves) - len(moves),
    )


def _obstacles(found: Consolidation) -> Iterator[str]:
    ledger = found.ledger
    yield f"The asks need at least {counted(found.lower_bound, 'node')}."
    if found.kept_as_spares:
        yield f"Spare room takes {counted(found.kept_as_spares, 'more node')}."
    pinned = {
        g: cause
        for g, group in enumerate(ledger.groups)
        if not group.is_system and ledger.hosts_of(g) and (cause := what_pins(group) or _only_place(found, g))
    }
    if pinned:
        nodes = counted(len({h for g in pinned for h in ledger.hosts_of(g)}), "node")
        names = [f"{ledger.groups[g].label} ({cause})" for g, cause in pinned.items()]
        yield f"Tasks that cannot move keep {nodes}: {some_of(names)}."
    if ledger.is_open.sum() > found.lower_bound + found.kept_as_spares:
        yield (
            "No way was found to empty another that meets every constraint, keeps each system job running"
            " and keeps the replicas of services apart."
        )


def _only_place(found: Consolidation, g: int) -> str:
    suiting = found.ledger.feasible(g)
    is_only = np.count_nonzero(suiting) <= 1 and all(suiting[h] == suiting.any() for h in found.ledger.hosts_of(g))
    return "no other node suits it" if is_only and len(suiting) > 1 else ""
