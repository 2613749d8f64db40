"""Nomad's numbers as cores and bytes."""

from capacity.cluster.models import Allocation, JobTask
from capacity.nomad.resizing import NO_LIMIT
from capacity.sizing.advice import Ask
from capacity.units import MIB


def job_ask(task: JobTask) -> Ask:
    return _ask(task, task.cpu_mhz, task.cores, task.memory_mib, task.memory_max_mib if task.oversubscribed else 0)


def allocation_ask(task: JobTask, allocation: Allocation) -> Ask:
    """The scheduler gives an allocation its `memory_max` only under oversubscription."""
    if not (held := allocation.resources.get(task.name)):
        return Ask()
    memory_max = held["memory_max_mib"]
    memory, memory_max = held["memory_mib"] - task.secrets_mib, memory_max - task.secrets_mib * (memory_max > 0)
    return _ask(task, held["cpu_mhz"], held["cores"], memory, memory_max)


def _ask(task: JobTask, mhz: int, cores: int, memory_mib: int, memory_max_mib: int) -> Ask:
    """A task with whole cores can run on no others, so they are its cap too."""
    cpu = float(cores) if cores else mhz / task.mhz_per_core if task.mhz_per_core else None
    limit = None if memory_max_mib == NO_LIMIT else max(memory_mib, memory_max_mib) * MIB
    return Ask(cpu, cpu if cores or task.cpu_hard_limit else None, memory_mib * MIB, limit)
