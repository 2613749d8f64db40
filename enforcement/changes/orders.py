"""A node's side of a rollout: it hands in outcomes and fetches its orders."""

from collections.abc import Sequence

from django.utils import timezone

from capacity.accounts import audit
from capacity.fleet.models import Instance, Node
from capacity.project.celery import run_soon
from capacity.protocol import ATTENTIVE_REPORT_SECONDS, REPORT_SECONDS, Order, Outcome
from enforcement.changes.models import OPEN_STATES, Change, Step, StepState
from enforcement.changes.rollout import ANSWER_WITHIN
from enforcement.changes.workflow import ADVANCE_TASK


def exchange(node: Node, outcomes: Sequence[Outcome]) -> tuple[list[Order], int]:
    """Gives the node's orders, and in how many seconds it should report again."""
    for outcome in outcomes:
        _record(node, outcome)
    # Bounded here too, so that an old order is not carried out when the workers have been down.
    waiting = Step.objects.filter(node=node, state=StepState.ORDERED, ordered_at__gt=timezone.now() - ANSWER_WITHIN)
    orders = [Order(*row) for row in waiting.values_list("order_id", "instance_key", "change__memory_max_bytes")]
    here = Instance.objects.running().filter(node=node).values("workload")
    attentive = orders or Change.objects.filter(state__in=OPEN_STATES, workload__in=here).exists()
    return orders, ATTENTIVE_REPORT_SECONDS if attentive else REPORT_SECONDS


def _record(node: Node, outcome: Outcome) -> None:
    # A late answer is still worth knowing.
    unanswered = Step.objects.filter(
        order_id=outcome.order, node=node, state__in=[StepState.ORDERED, StepState.UNANSWERED]
    )
    if not (step := unanswered.select_related("change__workload", "instance").first()):
        return
    ended = step.instance is None or step.instance.ended_at is not None
    state = StepState.SKIPPED if ended and outcome.result == "refused" else outcome.result
    facts = {
        "reason": outcome.reason,
        "memory_before_bytes": outcome.memory_limit_before_bytes,
        "memory_read_back_bytes": outcome.memory_limit_bytes,
    }
    if unanswered.update(state=state, answered_at=timezone.now(), **facts):
        audit.record(f"node {node}", f"step.{state}", step.change, **facts)
        run_soon(ADVANCE_TASK)
