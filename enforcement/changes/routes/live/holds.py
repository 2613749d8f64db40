"""A change in the agent's terms, and the values that a node is to keep."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import product

from django.db.models import Q
from django.utils import timezone

from capacity.fleet.models import Instance, Kind, Node
from capacity.protocol import LIFTED, Boost, Hold, Order, Values, Vitals, Watch
from enforcement.changes.models import Change, Route, State, Step
from enforcement.changes.numbers import DEFAULT_WEIGHT, READ_BACK, Numbers, in_order
from enforcement.changes.succession import left_by, standing

RESTARTS_WITHIN = timedelta(minutes=10)
MOST_REPLACED = 200


def order_of(step: Step) -> Order:
    change = step.change
    until = int(step.ordered_at.timestamp()) + change.ledger.get("watch_seconds", 0)
    return Order(step.order_id, step.instance_key, _values(change.numbers), change.key, _watch(change, until))


def holds_of(node: Node, workload_ids: set[int]) -> list[Hold]:
    # A stopped unit or container comes back under its name. An allocation that has ended never does.
    gone = Q(workload__kind=Kind.NOMAD, ended_at__lt=timezone.now() - RESTARTS_WITHIN)
    labels = set(Instance.objects.filter(~gone, node=node, workload__in=workload_ids).values_list("workload", "label"))
    changes = defaultdict(list)
    for change in standing(Change.objects.filter(workload__in=workload_ids).order_by("id")):
        changes[change.workload_id].append(change)
    return [hold for pk, label in sorted(labels) for hold in _holds(changes[pk], label)]


def _holds(changes: Sequence[Change], label: str) -> Iterator[Hold]:
    for position, change in enumerate(changes):
        # One that has reached only some instances leaves the rest to this one. Agents tell them apart.
        numbers = left_by([each for each in changes[position + 1 :] if not _is_partial(each)], change)
        if change.route == Route.LIVE and change.in_force and not change.is_rolling_back and numbers:
            is_watched = change.watch_due_at and change.watched_until
            yield Hold(
                change.key,
                label,
                _values(numbers),
                _replaced([each for each in changes[: position + 1] if each.route == Route.LIVE], numbers),
                tuple(version or None for version in change.ledger["versions"]),
                _boost(numbers),
                _watch(change, int(change.watched_until.timestamp())) if is_watched and change.watched_until else None,
            )


def _is_partial(change: Change) -> bool:
    return change.route == Route.LIVE and change.state in (State.APPLYING, State.FAILED)


def _replaced(changes: Sequence[Change], numbers: Numbers) -> tuple[Values, ...]:
    """A task that is made anew has the values from before the first change, and not those from before the last."""
    names = [name for name in numbers if name in READ_BACK]
    known = [in_order(name, (old for each in changes for old in each.before.get(name, []))) for name in names]
    unset = {name: DEFAULT_WEIGHT if name == "cpu_weight" else LIFTED for name in names}
    combinations = zip(range(MOST_REPLACED), product(*known), strict=False)
    return tuple(
        _values({name: old or unset[name] for name, old in zip(names, olds, strict=True)}) for _, olds in combinations
    )


def _values(numbers: Numbers, prefix: str = "") -> Values:
    return Values(**{name: numbers.get(prefix + name) for name in READ_BACK})  # type: ignore[arg-type]


def _boost(numbers: Numbers) -> Boost | None:
    seconds = numbers.get("startup_seconds")
    return Boost(int(seconds), _values(numbers, "startup_")) if seconds else None


def _watch(change: Change, until: int) -> Watch:
    return Watch(until, Vitals(**change.vitals_before), change.ledger.get("startup_seconds", 0))
