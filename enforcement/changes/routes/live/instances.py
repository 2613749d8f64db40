"""A change's numbers, as a workload's running instances hold them."""

from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from capacity.fleet.models import Instance, Workload
from capacity.protocol import REPORT_SECONDS
from enforcement.changes.models import Change
from enforcement.changes.numbers import LONGEST_BOOST_SECONDS, READ_BACK, Current, Numbers, in_order, is_same, size_of


def running(workload: Workload) -> list[Instance]:
    return settled(
        workload, list(Instance.objects.running().filter(workload=workload).select_related("node").order_by("id"))
    )


def settled(workload: Workload, instances: list[Instance]) -> list[Instance]:
    """Agents report what the kernel holds. These have, in place of a boost, what they will settle to."""
    if not (young := [each for each in instances if _is_younger(each, LONGEST_BOOST_SECONDS)]):
        return instances
    held: list[Change] | None = getattr(workload, "changes_in_force", None)
    held = list(workload.changes.filter(in_force=True)) if held is None else held
    boost = next((each for each in held if each.startup_seconds), None)
    for instance in young:
        if boost and _is_younger(instance, boost.numbers["startup_seconds"] + 2 * REPORT_SECONDS):
            _take_off(boost, held, instance)
    return instances


def _is_younger(instance: Instance, seconds: float) -> bool:
    return instance.started_at is not None and instance.started_at > timezone.now() - timedelta(seconds=seconds)


def _take_off(boost: Change, newest_first: Sequence[Change], instance: Instance) -> None:
    for name, field in READ_BACK.items():
        if raised := boost.numbers.get(f"startup_{name}"):
            steady = next((each.numbers[name] for each in newest_first if name in each.numbers), boost.before[name][0])
            # An agent gives less than the boost where its node has no more.
            if size_of(name, steady) < size_of(name, getattr(instance, field)) <= raised:
                setattr(instance, field, steady)


def held_by(instances: Sequence[Instance]) -> Current:
    return {name: in_order(name, (getattr(each, field) for each in instances)) for name, field in READ_BACK.items()}


def has(instance: Instance, numbers: Numbers) -> bool:
    held = {name: getattr(instance, field) for name, field in READ_BACK.items()}
    return all(is_same(name, held[name], value) for name, value in numbers.items() if name in held)
