"""A number of nodes that no placement can go below."""

import numpy as np
from numpy.typing import NDArray

_MOST_PARTS = 12


def fewest_nodes(sizes: NDArray[np.float64], rooms: NDArray[np.float64]) -> int:
    """Both have a column for each resource. The answer is at most the number of rooms."""
    if not len(sizes) or not len(rooms):
        return 0
    bounds = (
        max(_by_total(size, room), _by_large_asks(size, room)) for size, room in zip(sizes.T, rooms.T, strict=True)
    )
    return min(max(1, *bounds), len(rooms))


def _by_total(sizes: NDArray[np.float64], rooms: NDArray[np.float64]) -> int:
    return int(np.searchsorted(np.cumsum(np.sort(rooms)[::-1]), sizes.sum())) + 1


def _by_large_asks(sizes: NDArray[np.float64], rooms: NDArray[np.float64]) -> int:
    """A node holds at most k asks that each exceed a (k+1)th of the largest node, and larger asks count as several."""
    largest = rooms.max()
    if largest <= 0:
        return 0
    parts = (np.maximum(np.ceil(sizes * (k + 1) / largest) - 1, 0).sum() / k for k in range(1, _MOST_PARTS))
    return int(np.ceil(max(parts)))
