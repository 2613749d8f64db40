"""What an ask amounts to, for every kind of workload."""

from django.db import models

from capacity.fleet.models import Kind, Workload


class MemoryClass(models.TextChoices):
    GUARANTEED = "guaranteed", "It asks for all the memory that it may use."
    BURSTABLE = "burstable", "It may use more memory than it reserves, up to its limit, while its node has room."
    UNLIMITED = "unlimited", "It has no memory limit, so it can take memory from everything on its node."


class CpuMeaning(models.TextChoices):
    GUARANTEE = "guarantee", "Its CPU is a guarantee: it gets that much under contention, and more when cores are idle."
    CAP = "cap", "Its CPU is a cap: it is throttled above that, and guaranteed nothing."
    BOTH = "both", "Its CPU is both a guarantee and a cap: it cannot pass its cap, even when cores are idle."
    NEITHER = "neither", "Its CPU has no guarantee and no cap: it shares cores with its neighbours."


def memory_class(workload: Workload) -> MemoryClass | None:
    """`None` for an import that does not say."""
    reserved, limit = workload.memory_ask_bytes, workload.memory_limit_bytes
    if limit is None:
        return None if workload.kind == Kind.IMPORTED and reserved is None else MemoryClass.UNLIMITED
    return MemoryClass.GUARANTEED if (reserved or 0) >= limit else MemoryClass.BURSTABLE


def cpu_meaning(workload: Workload) -> CpuMeaning | None:
    is_capped = workload.cpu_limit_cores is not None
    if workload.cpu_ask_cores is not None or workload.kind == Kind.NOMAD:
        return CpuMeaning.BOTH if is_capped else CpuMeaning.GUARANTEE
    if is_capped:
        return CpuMeaning.CAP
    return None if workload.kind == Kind.IMPORTED else CpuMeaning.NEITHER
