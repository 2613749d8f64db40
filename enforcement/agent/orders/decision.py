"""Whether a memory limit is safe to write. Pure, so that a simulated node can decide as a real one does."""

from capacity.units import MIB, format_bytes

MARGIN_RATIO = 0.05
MIN_MARGIN_BYTES = 4 * MIB
GROWTH_HORIZON_SECONDS = 10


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
) -> str | None:
    """Why the limit must not be written, or None. `held_bytes` is what the task cannot do without."""
    limit, held = format_bytes(limit_bytes), format_bytes(held_bytes)
    if limit_bytes <= 0:
        return "A memory limit must be above zero."
    if limit_bytes > node_memory_bytes:
        return f"A limit of {limit} does not fit this node, which has {format_bytes(node_memory_bytes)}."
    if not is_shrink(limit_bytes, current_limit_bytes):
        return None
    ceiling = ceiling_bytes(limit_bytes)
    if held_bytes > ceiling:
        margin = format_bytes(limit_bytes - ceiling)
        return f"The task holds {held}, and a limit of {limit} must leave {margin} above that."
    if held_bytes + growth_bytes_per_second * GROWTH_HORIZON_SECONDS > ceiling:
        growth = format_bytes(growth_bytes_per_second)
        return f"The task holds {held} and is growing by {growth} a second, so it would soon reach {limit}."
    return None
