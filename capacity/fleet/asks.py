from capacity.protocol import Limits


def asks_of(limits: Limits) -> dict[str, float | None]:
    """With no scheduler to reserve from, a task's limit is its ask."""
    cores, memory = limits.cpu_limit_cores, limits.memory_limit_bytes
    return {"cpu_ask_cores": cores, "cpu_limit_cores": cores, "memory_ask_bytes": memory, "memory_limit_bytes": memory}
