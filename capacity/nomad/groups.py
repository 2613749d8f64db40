"""What a task's group means for its size."""

from collections.abc import Iterator

from capacity.nomad.client import Json


def phase_of(task: Json) -> str:
    """`prestart` and `poststop` tasks run apart from the `main` ones. A `sidecar` starts before them and stays."""
    lifecycle = task.get("Lifecycle") or {}
    if lifecycle.get("Hook") == "prestart":
        return "sidecar" if lifecycle.get("Sidecar") else "prestart"
    return "poststop" if lifecycle.get("Hook") == "poststop" else "main"


def neighbours_memory_mib(group: Json, task: Json) -> int:
    """What the tasks that run beside it reserve, at most."""
    reserved = dict.fromkeys(("prestart", "sidecar", "main", "poststop"), 0)
    for other in group["Tasks"]:
        if other is not task:
            reserved[phase_of(other)] += (other.get("Resources") or {}).get("MemoryMB") or 0
    if (phase := phase_of(task)) == "poststop":
        return reserved[phase]
    return reserved["sidecar"] + (
        max(reserved["prestart"], reserved["main"]) if phase == "sidecar" else reserved[phase]
    )


def scaling_target_ratio(group: Json) -> float | None:
    """The lowest share of the CPU ask that Nomad Autoscaler aims for. Only a query of allocated CPU moves with it."""
    scaling = group.get("Scaling") or {}
    targets = [
        _ratio(strategy.get("target"))
        for check in _blocks(scaling.get("Policy") if scaling.get("Enabled") else None)
        if all(word in str(check.get("query")).lower() for word in ("cpu", "allocated"))
        for block in _blocks(check.get("strategy"))
        for strategy in _blocks(block.get("target-value"))
    ]
    return min(filter(None, targets), default=None)


def _ratio(target: object) -> float | None:
    try:
        number = float(str(target))
    except ValueError:
        return None
    return None if not 0 < number <= 100 else number if number <= 1 else number / 100


def _blocks(value: object) -> Iterator[Json]:
    """Every map within it. HCL wraps each block in a list, and JSON need not."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _blocks(each)
