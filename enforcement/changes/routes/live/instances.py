"""A change's numbers, as a workload's running instances hold them."""

from collections.abc import Sequence

from capacity.fleet.models import Instance, Workload
from enforcement.changes.numbers import READ_BACK, Current, Numbers, in_order, is_same


def running(workload: Workload) -> list[Instance]:
    return list(Instance.objects.running().filter(workload=workload).select_related("node").order_by("id"))


def held_by(instances: Sequence[Instance]) -> Current:
    return {name: in_order(name, (getattr(each, field) for each in instances)) for name, field in READ_BACK.items()}


def has(instance: Instance, numbers: Numbers) -> bool:
    held = {name: getattr(instance, field) for name, field in READ_BACK.items()}
    return all(is_same(name, held[name], value) for name, value in numbers.items() if name in held)
