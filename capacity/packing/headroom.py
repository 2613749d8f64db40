"""The room that is left on the eligible nodes."""

import numpy as np

from capacity.packing.ledger import Ledger
from capacity.packing.results import Amount, Headroom
from capacity.units import MIB


def headroom(ledger: Ledger) -> Headroom:
    """Stranded is what would stay free if each node were filled up with CPU and memory in the ratio of today's asks."""
    per_unit = np.array([(1 / host.mhz_per_core, MIB) for host in ledger.hosts])
    free = np.column_stack([ledger.free_cpu_mhz, ledger.free_memory_mib]) * per_unit
    asked = (np.column_stack([ledger.cpu_mhz, ledger.memory_mib]) * per_unit - free).sum(axis=0)
    free = np.maximum(free, 0) * np.array([[host.is_eligible] for host in ledger.hosts])
    is_asked = asked > 1e-9
    takes_more = (free[:, is_asked] > 0).all(axis=1) & (ledger.free_allocations > 0)
    usable = free * takes_more[:, None]
    filled = (usable[:, is_asked] / asked[is_asked]).min(axis=1, keepdims=True, initial=np.inf)
    stranded = np.maximum(free[:, is_asked] - filled * asked[is_asked], 0).sum(axis=0)
    totals = np.zeros(2)
    totals[is_asked] = stranded
    return Headroom(
        free=_amount(free.sum(axis=0)),
        stranded=_amount(totals),
        largest_by_memory=_amount(usable[np.lexsort(usable.T)[-1]]),
        largest_by_cpu=_amount(usable[np.lexsort(usable.T[::-1])[-1]]),
    )


def _amount(cores_and_bytes: np.ndarray) -> Amount:
    """CPU is rounded down, so that an ask of that size does fit."""
    return Amount(int(cores_and_bytes[0] * 1000 + 1e-6) / 1000, round(cores_and_bytes[1]))
