"""Driving an approved change: one instance first, then the rest. Any step here can run twice."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from capacity.accounts import audit
from capacity.fleet.models import Instance
from capacity.units import format_bytes
from enforcement.changes.checks import UNMEASURED, concerns_of, obstacles
from enforcement.changes.models import Change, State, Step, StepState
from enforcement.changes.transitions import move
from enforcement.changes.workflow import lapse, why_stale

ANSWER_WITHIN = timedelta(minutes=5)
FINISH_WITHIN = timedelta(minutes=30)
# The kernel rounds a limit down to a page, and pages are at most this large.
PAGE_BYTES = 64 * 1024
SETBACKS = (StepState.REFUSED, StepState.FAILED, StepState.UNANSWERED)


@transaction.atomic
def advance(change_id: int) -> None:
    change = Change.objects.select_for_update(no_key=True).get(pk=change_id)
    lapse(change)
    if change.state == State.APPROVED:
        move(change, State.APPLYING)
    if change.state != State.APPLYING:
        return
    _give_up_on_silent_nodes(change)
    steps = list(change.steps.select_related("node"))
    if any(step.state == StepState.ORDERED for step in steps):
        return
    if setbacks := [f"{step.node}: {step.reason}" for step in steps if step.state in SETBACKS]:
        _stop(change, steps, setbacks)
    else:
        _order_next(change, steps)


def _order_next(change: Change, steps: Sequence[Step]) -> None:
    running = list(Instance.objects.running().filter(workload=change.workload).order_by("id"))
    visited = {step.instance_id for step in steps}
    remaining = [each for each in running if each.pk not in visited and not _has_limit(each, change.memory_max_bytes)]
    applied = _count_applied(steps)
    if not running and not applied:
        _stop(change, steps, [f"{change.workload} has no running instance."])
    elif not remaining:
        move(change, State.DONE, reason=f"The kernel holds {format_bytes(change.memory_max_bytes)}.", instances=applied)
    elif steps and timezone.now() - steps[0].ordered_at > FINISH_WITHIN:
        _stop(change, steps, ["New instances keep starting with another limit."])
    elif reason := why_stale(change, [each.memory_limit_bytes for each in remaining]):
        _stop(change, steps, [reason])
    elif found := obstacles(change, concerns := concerns_of(change)):
        _stop(change, steps, [concern.message for concern in found])
    elif UNMEASURED in concerns:
        if change.decided_at and timezone.now() - change.decided_at > ANSWER_WITHIN:
            _stop(change, steps, ["No samples of it have arrived, so nothing is known of what it needs."])
    else:
        Step.objects.bulk_create(
            Step(change=change, node_id=instance.node_id, instance=instance, instance_key=instance.key)
            for instance in (remaining if applied else remaining[:1])
        )


def _stop(change: Change, steps: Sequence[Step], reasons: list[str]) -> None:
    """`refused` promises that no limit moved."""
    untouched = all(step.state in (StepState.REFUSED, StepState.SKIPPED) for step in steps)
    if applied := _count_applied(steps):
        reasons = [*reasons, f"The new limit stays on {applied} instance{'s' * (applied > 1)}."]
    move(change, State.REFUSED if untouched else State.FAILED, reason=" ".join(reasons))


def _give_up_on_silent_nodes(change: Change) -> None:
    reason = "The node did not answer in time. It may or may not have set the limit."
    overdue = change.steps.filter(state=StepState.ORDERED, ordered_at__lt=timezone.now() - ANSWER_WITHIN)
    for step in overdue.select_related("node"):
        if overdue.filter(pk=step.pk).update(state=StepState.UNANSWERED, reason=reason):
            audit.record(audit.TRIMTAB, "step.unanswered", change, node=step.node.name)


def _has_limit(instance: Instance, limit_bytes: int) -> bool:
    return instance.memory_limit_bytes is not None and 0 <= limit_bytes - instance.memory_limit_bytes < PAGE_BYTES


def _count_applied(steps: Sequence[Step]) -> int:
    return sum(step.state == StepState.APPLIED for step in steps)
