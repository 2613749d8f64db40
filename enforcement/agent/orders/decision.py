"""Whether values are safe to write. Pure, so that a simulated node can decide as a real one does."""

from capacity.units import MIB, format_bytes
from enforcement.agent.orders.amounts import CAP, MEMORY, PROTECTION, WEIGHT, Amounts, describe

MARGIN_RATIO = 0.05
MIN_MARGIN_BYTES = 4 * MIB
GROWTH_HORIZON_SECONDS = 10
MAX_WEIGHT = 10000
MIN_CAP_CORES = 0.01


def ceiling_bytes(limit_bytes: int) -> int:
    """The most that a task may hold when it is given this limit."""
    return limit_bytes - max(int(limit_bytes * MARGIN_RATIO), MIN_MARGIN_BYTES)


def is_shrink(limit_bytes: int, current_limit_bytes: int | None) -> bool:
    return current_limit_bytes is None or limit_bytes < current_limit_bytes


def refusal(
    limit_bytes: int,
    *,
    held_bytes: int,
    current_limit_bytes: int | None,
    node_memory_bytes: int,
    growth_bytes_per_second: float = 0,
    headroom_bytes: int | None = None,
) -> str | None:
    """Why the limit must not be written, or None. `held_bytes` is what the task cannot do without."""
    limit, held = format_bytes(limit_bytes), format_bytes(held_bytes)
    if limit_bytes <= 0:
        return "A memory limit must be above zero."
    if limit_bytes > node_memory_bytes:
        return f"A limit of {limit} does not fit this node, which has {format_bytes(node_memory_bytes)}."
    if current_limit_bytes is not None and limit_bytes >= current_limit_bytes:
        if headroom_bytes is None or limit_bytes - current_limit_bytes <= headroom_bytes:
            return None
        more, room = format_bytes(limit_bytes - current_limit_bytes), format_bytes(headroom_bytes)
        return f"A limit of {limit} is {more} more than now, and this node has room for {room} more."
    ceiling = ceiling_bytes(limit_bytes)
    if held_bytes > ceiling:
        margin = format_bytes(limit_bytes - ceiling)
        return f"The task holds {held}, and a limit of {limit} must leave {margin} above that."
    if held_bytes + growth_bytes_per_second * GROWTH_HORIZON_SECONDS > ceiling:
        growth = format_bytes(growth_bytes_per_second)
        return f"The task holds {held} and is growing by {growth} a second, so it would soon reach {limit}."
    return None


def out_of_bounds(amounts: Amounts, *, node_memory_bytes: int, node_cpu_cores: float) -> str | None:
    """Why no task of this node can have these values, or None."""
    bounds = {
        MEMORY: (MIB, node_memory_bytes),
        PROTECTION: (0, amounts.get(MEMORY) or node_memory_bytes),
        WEIGHT: (1, MAX_WEIGHT),
        CAP: (MIN_CAP_CORES, node_cpu_cores),
    }
    for field, amount in amounts.items():
        least, most = bounds[field]
        if (amount or field == WEIGHT) and not least <= amount <= most:
            bound = describe({field: most if amount > most else least})
            return f"The value does not fit: {bound} is the {'most' if amount > most else 'least'} that it can have."
    return None
