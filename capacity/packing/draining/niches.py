"""Sets of hosts to which some allocations are confined, each of which must keep room enough for them."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from capacity.packing.ledger import Ledger
from capacity.packing.scheduler.attributes import Mask

MOST_NICHES = 200  # the rest only go without this short cut


def niches(ledger: Ledger, sizes: NDArray[np.float64]) -> tuple[Mask, NDArray[np.float64]]:
    """Given each group's size: by niche, which hosts are in it, and what is asked that can go nowhere else."""
    asked: dict[bytes, NDArray[np.float64]] = defaultdict(lambda: np.zeros(2))
    for g, group in enumerate(ledger.groups):
        if not group.is_system:
            suiting = ledger.feasible(g)
            asked[suiting.tobytes()] += sizes[g] * sum(count for h, count in ledger.hosts_of(g).items() if suiting[h])
    largest = sorted(asked, key=lambda key: -asked[key][1])[:MOST_NICHES]
    members = np.frombuffer(b"".join(largest), bool).reshape(len(largest), len(ledger.hosts))
    contains = (~members).astype(float) @ members.T == 0
    return members, contains @ np.array([asked[key] for key in largest]).reshape(-1, 2)
