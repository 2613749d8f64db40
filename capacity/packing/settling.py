"""From today's placement to the one that Nomad would reach under a scenario."""

from collections.abc import Sequence

import numpy as np

from capacity.packing.ledger import Ledger
from capacity.packing.mobility import what_pins
from capacity.packing.model import Algorithm, Group, Host
from capacity.packing.scheduler import schedule


def settle(
    today: Ledger,
    hosts: Sequence[Host],
    groups: Sequence[Group],
    algorithm: Algorithm,
    seed: int,
    tolerating: bool = True,
) -> tuple[Ledger, dict[int, int]]:
    """Allocations stay where they still fit, and the rest are scheduled. Gives what found no place, by group.

    A host that is overfull today runs all the same. If that is tolerated, only what would add to it has to leave.
    """
    ledger = Ledger(hosts, groups, today.placement())
    least = np.minimum(_free(today), 0) * tolerating
    for h in np.flatnonzero((_free(ledger) < least).any(axis=1)).tolist():
        _relieve(ledger, today, h, least[h])
    return ledger, schedule(ledger, None, algorithm, seed)


def _free(ledger: Ledger, h: int | slice = slice(None)) -> np.ndarray:
    return np.stack([ledger.free_cpu_mhz[h], ledger.free_memory_mib[h], ledger.free_cores[h]], axis=-1)


def _relieve(ledger: Ledger, today: Ledger, h: int, least: np.ndarray) -> None:
    """First to stay are what cannot move, what has not grown, and what matters most."""

    def claim(g: int) -> tuple[bool, bool, bool, int, int]:
        group = ledger.groups[g]
        has_grown = any(new > old for new, old in zip(group.size, today.groups[g].size, strict=True))
        return not group.is_system, not what_pins(group), has_grown, -group.priority, -group.size.memory_mib

    residents = sorted(ledger.on_host(h), key=claim)
    for g in residents:
        ledger.remove(g, h)
    for g in residents:
        ledger.add(g, h)
        if (_free(ledger, h) < least).any():
            ledger.remove(g, h)
