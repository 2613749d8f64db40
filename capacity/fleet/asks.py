from capacity.protocol import Limits


def asks_of(limits: Limits) -> dict[str, float | None]:
    """With no scheduler, a task's memory limit is also its ask. Its CPU cap is not: a cap guarantees nothing."""
    cap, memory = limits.cpu_limit_cores, limits.memory_limit_bytes
    return {"cpu_limit_cores": cap, "memory_ask_bytes": memory, "memory_limit_bytes": memory}
