from capacity.fleet.amounts import Amounts
from capacity.fleet.models import Workload


def effect_of(workload: Workload, before_bytes: int | None, after_bytes: int, instance_count: int = 0) -> Amounts:
    """On the instances that run now, unless told how many it touched."""
    return Amounts(
        "memory", before_bytes, advised=after_bytes, instance_count=instance_count or workload.instance_count
    )
