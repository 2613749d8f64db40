"""What a node really has. Its totals can be overridden, so speeds come from its cores where they tell."""

from statistics import fmean

from capacity.nomad.client import Json


def core_count(node: Json) -> int:
    attribute = str(_at(node, "Attributes", "cpu.numcores"))
    return int(attribute if attribute.isdecimal() else _at(node, "NodeResources", "Cpu", "TotalCpuCores"))


def real_mhz_per_core(node: Json) -> float | None:
    cores = ((node.get("NodeResources") or {}).get("Processors") or {}).get("Topology") or {}
    speeds = [
        each.get("BaseSpeed") or each.get("MaxSpeed") or each.get("GuessSpeed") for each in cores.get("Cores") or []
    ]
    if speeds and all(speeds):
        return fmean(speeds)
    frequency = str(_at(node, "Attributes", "cpu.frequency"))
    return (frequency.isdecimal() and float(frequency)) or _per_core(
        node, _at(node, "NodeResources", "Cpu", "CpuShares")
    )


def capped_mhz_per_core(node: Json) -> float | None:
    """The ask that `cpu_hard_limit` turns into a quota of one core. An override of the total does move it."""
    return _per_core(node, _schedulable(node, "Cpu", "CpuShares"))


def memory_mib(node: Json) -> int:
    return int(_at(node, "NodeResources", "Memory", "MemoryMB"))


def schedulable_memory_mib(node: Json) -> int:
    return _schedulable(node, "Memory", "MemoryMB")


def _schedulable(node: Json, *keys: str) -> int:
    return max(0, int(_at(node, "NodeResources", *keys)) - int(_at(node, "ReservedResources", *keys)))


def _per_core(node: Json, mhz: int | str) -> float | None:
    return int(mhz) / core_count(node) if mhz and core_count(node) else None


def _at(values: Json, *keys: str) -> int | str:
    for key in keys[:-1]:
        values = values.get(key) or {}
    return values.get(keys[-1]) or 0
