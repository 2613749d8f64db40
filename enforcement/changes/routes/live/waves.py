"""A live rollout: one instance first, then ever larger waves, with a pause after each in which harm can show."""

import math
from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from capacity.accounts import audit
from capacity.fleet.models import Instance
from enforcement.changes.models import Change, State, Step, StepState
from enforcement.changes.numbers import described, lowered
from enforcement.changes.routes.base import Finished, Gate, Progress, Stopped, Working
from enforcement.changes.routes.live.checks import why_moved
from enforcement.changes.routes.live.instances import has, running
from enforcement.changes.rules import rules_of

ANSWER_WITHIN = timedelta(minutes=5)
WAVE_FACTOR = 3  # a wave is this many times as large as all before it
SETBACKS = (StepState.REFUSED, StepState.FAILED, StepState.UNANSWERED)


def roll_out(change: Change, gate: Gate) -> Progress:
    give_up_on_silent_nodes(change)
    steps = list(change.steps.select_related("node"))
    if waiting := {step.node.name for step in steps if step.state == StepState.ORDERED}:
        return Working(f"It waits for {', '.join(sorted(waiting)[:5])}.")
    setbacks = " ".join(f"{step.node}: {step.reason}" for step in steps if step.state in SETBACKS)
    progress = Stopped(State.REFUSED, setbacks) if setbacks else _next_wave(change, steps, gate)
    return _with_what_stays(progress, steps) if isinstance(progress, Stopped) else progress


def give_up_on_silent_nodes(change: Change) -> None:
    reason = "The node did not answer in time. It may or may not have written the values."
    overdue = change.steps.filter(state=StepState.ORDERED, ordered_at__lt=timezone.now() - ANSWER_WITHIN)
    for step in overdue.select_related("node"):
        if overdue.filter(pk=step.pk).update(state=StepState.UNANSWERED, reason=reason):
            audit.record(audit.TRIMTAB, "step.unanswered", change, node=step.node.name)


def _next_wave(change: Change, steps: Sequence[Step], gate: Gate) -> Progress:
    instances, applied = running(change.workload), [step for step in steps if step.state == StepState.APPLIED]
    if not instances and not applied:
        return Stopped(State.REFUSED, f"{change.workload} has no running instance.")
    remaining = _remaining(change, steps, instances, has_begun=bool(applied))
    if not remaining and (applied or change.startup_seconds):
        return (not applied and gate()) or _finish(change)
    if not remaining:
        return Stopped(State.STALE, "Every instance has come to have these numbers in some other way.")
    rules = rules_of(change.workload)
    if applied and lowered(change.numbers, change.before):
        answered_at = max(step.answered_at or step.ordered_at for step in applied)
        if timezone.now() < answered_at + timedelta(seconds=rules.wave_seconds):
            return Working(
                f"{len(applied)} of {len(applied) + len(remaining)} have it, and are watched before more do."
            )
    if reason := why_moved(change.numbers, change.before, remaining):
        return Stopped(State.STALE, reason)
    if hindrance := gate():
        return hindrance
    if not applied:
        change.write_down({"last_instance": instances[-1].pk, "watch_seconds": rules.watch_seconds})
    change.mark_written()
    wave = remaining[: WAVE_FACTOR * len(applied) or 1]
    Step.objects.bulk_create(
        Step(change=change, node_id=instance.node_id, instance=instance, instance_key=instance.key) for instance in wave
    )
    return Working()


def _remaining(change: Change, steps: Sequence[Step], instances: list[Instance], *, has_begun: bool) -> list[Instance]:
    """Instances that start later get the numbers from their agent's hold, or else a rollout might never end."""
    visited = {step.instance_id for step in steps}
    last = change.ledger.get("last_instance", math.inf) if has_begun else math.inf
    return [each for each in instances if each.pk <= last and each.pk not in visited and not has(each, change.numbers)]


def _finish(change: Change) -> Finished:
    change.mark_written()
    return Finished(f"{described(change.numbers)}.")


def _with_what_stays(stopped: Stopped, steps: Sequence[Step]) -> Stopped:
    if all(step.state in (StepState.REFUSED, StepState.SKIPPED) for step in steps):
        return stopped
    applied = sum(step.state == StepState.APPLIED for step in steps)
    stays = f" The new numbers stay on {applied} instance{'s' * (applied > 1)} unless it is undone." if applied else ""
    return Stopped(State.FAILED, stopped.reason + stays)
