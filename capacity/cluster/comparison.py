"""A task's ask as its job, its allocations and their kernels hold it."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from capacity.cluster.asks import allocation_ask, job_ask
from capacity.cluster.models import Allocation, JobTask
from capacity.fleet.models import Instance

# A node with this many MHz scales its tasks' shares down.
_MOST_SHARES = 262_144


@dataclass(frozen=True)
class Held:
    value: float | None  # `None` is no limit, or nothing set
    count: int


@dataclass(frozen=True)
class Row:
    """The kernel holds a memory reservation as protection, and a CPU reservation as a weight."""

    name: str  # as a workload's field
    job: float | None
    allocations: list[Held]
    kernel: list[Held]
    allocations_differ: bool  # from the job
    kernel_differs: bool  # from its own allocation


@dataclass(frozen=True)
class Comparison:
    task: JobTask
    rows: list[Row]

    @property
    def allocations_differ(self) -> bool:
        return any(row.allocations_differ for row in self.rows)

    @property
    def kernel_differs(self) -> bool:
        return any(row.kernel_differs for row in self.rows)


def compare(task: JobTask) -> Comparison:
    live = Allocation.objects.filter(job=task.job_id, group=task.group, ended_at=None)
    allocations = {
        f"{task.name}-{each.nomad_id}": each  # as agents name it
        for each in live.select_related("client").defer("client__spec")
        if task.name in each.resources
    }
    running = Instance.objects.running().filter(workload=task.workload_id, label__in=allocations)
    pairs = [(allocations[each.label], each) for each in running]
    job, asks = job_ask(task), [allocation_ask(task, each) for each in allocations.values() if each.wanted]
    kernels = [_kernel(task, allocation, instance) for allocation, instance in pairs]

    def row(name: str, field: str) -> Row:
        wanted, held = getattr(job, field), [getattr(ask, field) for ask in asks]
        values, agree = [each[name][0] for each in kernels], all(each[name][1] for each in kernels)
        return Row(name, wanted, _tally(held), _tally(values), any(each != wanted for each in held), not agree)

    rows = [
        row("memory_limit_bytes", "memory_limit_bytes"),
        row("memory_ask_bytes", "memory_bytes"),
        row("cpu_ask_cores", "cpu_cores"),
        row("cpu_limit_cores", "cpu_limit_cores"),
    ]
    return Comparison(task, rows)


def _kernel(task: JobTask, allocation: Allocation, instance: Instance) -> dict[str, tuple[float | None, bool]]:
    """Each value, and whether it is what Nomad writes for that allocation."""
    ask, held, client = allocation_ask(task, allocation), allocation.resources[task.name], allocation.client
    cap, wanted_cap = instance.cpu_limit_cores, ask.cpu_limit_cores
    if held["cores"]:
        cap = cap or _core_count(instance.cpuset) or None
    elif task.cpu_hard_limit and client and client.capped_mhz_per_core:
        wanted_cap = held["cpu_mhz"] / client.capped_mhz_per_core
    is_scaled = not client or client.cpu_cores * (client.capped_mhz_per_core or 0) > 0.9 * _MOST_SHARES
    weight, protected = instance.cpu_weight, instance.memory_protected_bytes or None
    return {
        "memory_limit_bytes": (instance.memory_limit_bytes, instance.memory_limit_bytes == ask.memory_limit_bytes),
        "memory_ask_bytes": (protected, protected in (None, ask.memory_bytes)),
        "cpu_ask_cores": (weight, weight is None or is_scaled or _is_weight_of(weight, held["cpu_mhz"])),
        "cpu_limit_cores": (cap, math.isclose(cap or 0, wanted_cap or 0, rel_tol=0.02, abs_tol=0.001)),
    }


def _is_weight_of(weight: int, shares: int) -> bool:
    """Runtimes have turned shares into a weight in three ways."""
    power = math.log2(max(shares, 2))
    curved = 10 ** ((power * power + 125 * power) / 612 - 7 / 34)
    return any(abs(weight - each) <= 1 for each in (curved, 1 + (shares - 2) * 9999 / 262_142, shares * 100 / 1024))


def _core_count(cpuset: str) -> int:
    spans = [part.split("-") for part in cpuset.split(",")]
    return sum(int(span[-1]) - int(span[0]) + 1 for span in spans if all(map(str.isdecimal, span)))


def _tally(values: Iterable[float | None]) -> list[Held]:
    return [Held(value, count) for value, count in Counter(values).most_common()]
