from capacity.protocol import Limits
from capacity.sizing.advice import Ask


def asks_of(limits: Limits) -> dict[str, float | None]:
    """With no scheduler, a task's memory limit is also its ask. Its CPU cap is not: a cap guarantees nothing."""
    cap, memory = limits.cpu_limit_cores, limits.memory_limit_bytes
    return {"cpu_limit_cores": cap, "memory_ask_bytes": memory, "memory_limit_bytes": memory}


def columns_of(ask: Ask) -> dict[str, float | None]:
    """By the names that a workload and its history use."""
    return {
        "cpu_ask_cores": ask.cpu_cores,
        "cpu_limit_cores": ask.cpu_limit_cores,
        "memory_ask_bytes": ask.memory_bytes,
        "memory_limit_bytes": ask.memory_limit_bytes,
    }
