"""A node's side of a rollout: it hands in outcomes and events, and fetches its desired state."""

from dataclasses import asdict

from django.db.models import Q
from django.utils import timezone

from capacity.accounts import audit
from capacity.alerts.models import Kind
from capacity.fleet.models import Instance, Node
from capacity.protocol import ATTENTIVE_REPORT_SECONDS, ORDER_FORMAT, Event, Outcome, Reply, Status, Undo
from enforcement.changes.models import OPEN_STATES, UNENDED_STATES, Change, HeardEvent, Route, State, Step, StepState
from enforcement.changes.routes.base import Harmed
from enforcement.changes.routes.live.holds import holds_of, order_of
from enforcement.changes.routes.live.waves import ANSWER_WITHIN
from enforcement.changes.transitions import advance_soon
from enforcement.changes.undoing import resume, take_back
from enforcement.changes.watching import note_drift

UNANSWERED = [StepState.ORDERED, StepState.UNANSWERED]
# While a change is watched, harm on another node or a person's undo must not wait a minute to get here.
REPORT_SECONDS_BY_STATE: dict[str, int] = {**dict.fromkeys(OPEN_STATES, ATTENTIVE_REPORT_SECONDS), State.WATCHING: 10}


def exchange(node: Node, status: Status, reply: Reply) -> None:
    """Fills in the reply."""
    for outcome in status.outcomes:
        _record(node, outcome)
    for event in status.events:
        _hear(node, event)
    if status.order_format != ORDER_FORMAT:
        return
    # An old order is not carried out when the workers have been down. An undo is never too old.
    fresh = Q(state=StepState.ORDERED, ordered_at__gt=timezone.now() - ANSWER_WITHIN, change__is_rolling_back=False)
    steps = Step.objects.filter(fresh | Q(is_undo=True, state__in=UNANSWERED), node=node).select_related("change")
    reply.orders = [order_of(step) for step in steps if not step.is_undo]
    reply.undos = [Undo(step.order_id, step.change.key) for step in steps if step.is_undo]
    current = Q(state__in=UNENDED_STATES) | Q(in_force=True)
    here = Change.objects.filter(current, route=Route.LIVE, workload__in=node.instances.values("workload"))
    facts = list(here.values_list("workload", "state", "in_force"))
    if status.enforcing and (kept := {workload_id for workload_id, _, in_force in facts if in_force}):
        reply.holds = holds_of(node, kept)
    seconds = [REPORT_SECONDS_BY_STATE.get(state, reply.report_seconds) for _, state, _ in facts]
    reply.report_seconds = ATTENTIVE_REPORT_SECONDS if steps else min(seconds, default=reply.report_seconds)


def _record(node: Node, outcome: Outcome) -> None:
    # A late answer is still worth knowing.
    unanswered = Step.objects.filter(order_id=outcome.order, node=node, state__in=UNANSWERED)
    if not (step := unanswered.select_related("change__workload", "instance").first()):
        return
    has_ended = not step.is_undo and (step.instance is None or step.instance.ended_at is not None)
    state = StepState.SKIPPED if has_ended and outcome.result == "refused" else outcome.result
    limits = {"before": outcome.before, "read_back": outcome.after}
    facts = {"reason": outcome.reason} | {name: each and asdict(each) for name, each in limits.items()}
    if unanswered.update(state=state, answered_at=timezone.now(), **facts):
        audit.record(f"node {node}", f"{'undo' if step.is_undo else 'step'}.{state}", step.change, **facts)
        if step.is_undo and not step.change.steps.filter(is_undo=True).exclude(state=StepState.APPLIED).exists():
            resume(step.change)
        advance_soon()


def _hear(node: Node, event: Event) -> None:
    """A node speaks only of changes that touched it."""
    touched = Q(pk__in=Step.objects.filter(node=node).values("change"))
    touched |= Q(workload__in=Instance.objects.filter(node=node).values("workload"))
    change = Change.objects.filter(touched, key=event.change, route=Route.LIVE).exclude(written_at=None).first()
    if not change or not HeardEvent.objects.get_or_create(node=node, key=event.key, defaults={"change": change})[1]:
        return
    actor, reason = f"node {node}", f"{node}: {event.reason}"
    audit.record(actor, f"node.{event.kind}", change, reason=event.reason)
    if event.kind in ("undone", "undo_failed"):
        if event.kind == "undone" and change.state == State.ROLLBACK_FAILED:
            change.store(rollback_began_at=timezone.now())  # the agent's own retry worked, so every node is asked anew
            resume(change)
        take_back(change, Harmed(reason), actor)
        advance_soon()
    elif event.kind == "fight":
        note_drift(change, Kind.FIGHT, reason)
    elif event.kind == "declined":
        note_drift(change, Kind.UNDONE_BY_DEPLOY, reason)
