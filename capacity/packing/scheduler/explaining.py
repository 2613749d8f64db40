"""Why an allocation has no place. As in Nomad's metrics, a host counts only for the first thing wrong with it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from capacity.packing.scheduler.attributes import Mask
from capacity.packing.scheduler.caveats import PREEMPTION_GAP

if TYPE_CHECKING:
    from capacity.packing.ledger import Ledger


def why_not(ledger: "Ledger", g: int) -> str:
    if not ledger.hosts:
        return "There are no nodes."
    left, reasons = np.ones(len(ledger.hosts), bool), []
    for reason, passing in _hurdles(ledger, g):
        if count := np.count_nonzero(left & ~passing):
            reasons.append(f"{reason} ({_nodes(count)})")
        left &= passing
    if left.any():
        return f"It fits on {_nodes(np.count_nonzero(left))}."
    text = "; ".join(reasons)
    return f"{text[0].upper()}{text[1:]}.{_remark(ledger, g)}"


def _hurdles(ledger: "Ledger", g: int) -> Iterator[tuple[str, Mask]]:
    yield "lost or drained", ledger.is_open
    yield from ledger.rules.filters(g)
    yield from ((quota.reason, quota.allowing(ledger)) for quota in ledger.rules.quotas(g))
    yield from ((f"not enough {resource}", is_enough) for resource, is_enough in ledger.room(g))


def _remark(ledger: "Ledger", g: int) -> str:
    group, suitable = ledger.groups[g], ledger.feasible(g) & ledger.is_open
    large = suitable & (ledger.cpu_mhz >= ledger.cpu_ask_mhz(g)) & (ledger.memory_mib >= group.size.memory_mib)
    if suitable.any() and not large.any():
        return " It asks for more than any node that suits it has, even when empty."
    if (
        any(ledger.hosts_of(other) for other in ledger.rules.up_to_priority(group.priority - PREEMPTION_GAP))
        and large.any()
    ):
        return " If preemption is on, Nomad may evict jobs of lower priority for it; that is not simulated."
    return ""


def _nodes(count: int | np.integer) -> str:
    return "1 node" if count == 1 else f"{count:,} nodes"
