"""What is measured just before a write."""

import time
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import psutil

from capacity.units import format_bytes
from enforcement.agent import footprint
from enforcement.agent.cgroups import files
from enforcement.agent.cgroups.v1 import limit_bytes
from enforcement.agent.orders import decision
from enforcement.agent.orders.managers.base import RefusedError
from enforcement.agent.orders.managers.cgroup import CgroupFiles

WATCH_SECONDS = 1.0


def check_shrink(kernel: CgroupFiles, limit: int | None) -> None:
    """Passes any limit that is no lower than the present one."""
    current = kernel.current_limit_bytes()
    if not limit or not decision.is_shrink(limit, current):
        return
    refusal = partial(decision.refusal, limit, current_limit_bytes=current, node_memory_bytes=limit)
    held = _held_bytes(kernel)
    reason = refusal(held_bytes=held)
    if not reason:
        # A growing task passes any single look, and is killed moments after the write.
        time.sleep(WATCH_SECONDS)
        later = _held_bytes(kernel)
        reason = refusal(held_bytes=later, growth_bytes_per_second=(later - held) / WATCH_SECONDS)
    if not reason and kernel.current_limit_bytes() != current:
        reason = "Something else changed the limit at the same moment."
    if reason:
        raise RefusedError(reason)


def check_grow(kernel: CgroupFiles, limit: int, promised_bytes: Mapping[Path, int]) -> None:
    """Passes any limit that is no higher than the present one."""
    current = kernel.current_limit_bytes()
    if current is None or limit <= current:
        return
    memory = psutil.virtual_memory()
    if reason := decision.refusal(
        limit,
        held_bytes=0,
        current_limit_bytes=current,
        node_memory_bytes=memory.total,
        headroom_bytes=max(memory.available - sum(promised_bytes.values()), 0),
    ):
        raise RefusedError(reason)
    for parent in _ancestors(kernel):
        if parent_limit := limit_bytes(files.read(f"{parent}/{kernel.names.limit}")):
            usage = files.number(files.read(f"{parent}/{kernel.names.usage}")) or 0
            idle = kernel.names.split(files.read(f"{parent}/memory.stat") or b"").idle_cache_bytes
            promised = sum(amount for folder, amount in promised_bytes.items() if folder.is_relative_to(parent))
            room = max(min(parent_limit - usage + idle - promised, parent_limit - current), 0)
            if limit - current > room:
                raise RefusedError(
                    f"A limit of {format_bytes(limit)} does not fit under {parent}, which is limited to "
                    f"{format_bytes(parent_limit)} and has room for {format_bytes(room)} more."
                )


def protection_note(kernel: CgroupFiles, protected_bytes: float) -> str:
    """On v2, a cgroup is protected from the machine's reclaim only as far as each of its ancestors is."""
    for parent in _ancestors(kernel):
        if contents := list(filter(None, (files.read(f"{parent}/memory.{name}") for name in ("low", "min")))):
            most = max(protected_bytes if each.strip() == b"max" else int(each) for each in contents)
            if most < protected_bytes:
                return f"The protection is capped at {format_bytes(most)} by memory.low of {parent}."
    return ""


def _ancestors(kernel: CgroupFiles) -> Iterator[Path]:
    return (each for each in Path(kernel.place.folders["primary"]).parents if (each / "cgroup.procs").exists())


def _held_bytes(kernel: CgroupFiles) -> int:
    """What a process held before it was moved here is charged elsewhere, but only until it is replaced."""
    return kernel.held_bytes(footprint.bounds_bytes(files.processes(kernel.place.folders["primary"]))[1])
