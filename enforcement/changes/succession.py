"""Which of a workload's changes has the last word on a number."""

from collections.abc import Iterable, Sequence

from enforcement.changes.models import Change, State
from enforcement.changes.numbers import NAMES, resources_of


def standing(changes: Iterable[Change]) -> list[Change]:
    """Those that have written something, which has not been taken back."""
    return [change for change in changes if change.written_at and change.state != State.ROLLED_BACK]


def replaces(newer: Change, older: Change, name: str) -> bool:
    resource = NAMES[name].resource
    if newer.route == older.route and resource != "startup":
        return name in newer.numbers
    return resource in resources_of(newer.numbers)


def left_by(newer: Sequence[Change], change: Change) -> dict[str, float]:
    """Its numbers that none of these has written over."""
    kept = (name for name in change.numbers if not any(replaces(each, change, name) for each in newer))
    return {name: change.numbers[name] for name in kept}


def answerable_numbers(change: Change) -> dict[str, float]:
    """Not those that a newer change has touched, even one that was taken back: its harm is in the samples too."""
    newer = Change.objects.filter(workload=change.workload_id, pk__gt=change.pk, written_at__isnull=False)
    return left_by(list(newer), change)


def successor_of(change: Change) -> Change | None:
    """The latest change that has written over any of this one's numbers."""
    newer = standing(Change.objects.filter(workload=change.workload_id, pk__gt=change.pk))
    return next((each for each in newer if any(replaces(each, change, name) for name in change.numbers)), None)
