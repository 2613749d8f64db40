"""Taking a live change back. Each agent knows what it wrote, also for tasks that are not running."""

from datetime import timedelta

from django.utils import timezone

from capacity.fleet.models import Node
from capacity.protocol import ORDER_FORMAT
from enforcement.changes.models import Change, State, Step, StepState, new_order_id
from enforcement.changes.numbers import READ_BACK, differing
from enforcement.changes.routes.base import Finished, Stopped, Working
from enforcement.changes.routes.live.instances import has, running
from enforcement.changes.routes.live.waves import SETBACKS, give_up_on_silent_nodes

# For a report that shows what the kernel holds after the undo.
SHOWN_WITHIN = timedelta(seconds=10)


def roll_back(change: Change) -> Working | Finished | Stopped:
    if change.ledger.get("rollback") != str(change.rollback_began_at):
        _order_undos(change)
    give_up_on_silent_nodes(change)
    steps = list(change.steps.filter(is_undo=True).select_related("node"))
    if waiting := [step.node.name for step in steps if step.state == StepState.ORDERED]:
        return Working(f"The rollback waits for {', '.join(waiting[:5])}.")
    if setbacks := [f"{step.node}: {step.reason}" for step in steps if step.state in SETBACKS]:
        return Stopped(State.ROLLBACK_FAILED, " ".join(setbacks))
    if not (stuck := _still_changed(change)):
        return Finished("The old numbers are back.")
    if any(step.answered_at and timezone.now() - step.answered_at < SHOWN_WITHIN for step in steps):
        return Working()
    return Stopped(State.ROLLBACK_FAILED, f"The kernel still holds the new numbers on {', '.join(stuck)}.")


def _order_undos(change: Change) -> None:
    unanswered = change.steps.filter(is_undo=False, state__in=[StepState.ORDERED, StepState.UNANSWERED])
    unanswered.update(state=StepState.SKIPPED, reason="Withdrawn by the rollback.")
    again = {"state": StepState.ORDERED, "reason": "", "ordered_at": timezone.now(), "answered_at": None}
    for node in _nodes_that_may_have_written(change):
        Step.objects.update_or_create(
            change=change, node_id=node, is_undo=True, defaults={**again, "order_id": new_order_id()}
        )
    change.write_down({"rollback": str(change.rollback_began_at)})


def _nodes_that_may_have_written(change: Change) -> set[int]:
    ordered = change.steps.exclude(is_undo=False, state=StepState.REFUSED).values("node")
    nodes = Node.objects.filter(pk__in=ordered, credential_hash__isnull=False)
    if change.state != State.APPLYING:  # holds may have reached others
        hosts = change.workload.instances.values("node")
        nodes |= Node.objects.present().filter(pk__in=hosts, enforcing=True, order_format=ORDER_FORMAT)
    return set(nodes.values_list("id", flat=True))


def _still_changed(change: Change) -> list[str]:
    """Of the numbers that no instance had before, since an agent that has lost its records undoes nothing."""
    new = {
        name: value
        for name, value in change.numbers.items()
        if name in READ_BACK and all(differing({name: value}, {name: [old]}) for old in change.before[name])
    }
    return sorted({each.node.name for each in running(change.workload) if new and has(each, new)})
