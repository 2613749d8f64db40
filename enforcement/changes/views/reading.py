"""The list of changes, and the page of one."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import NamedTuple

from django.core.paginator import Paginator
from django.db.models import Case, Prefetch, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from capacity.accounts import audit
from capacity.accounts.access import requires, signed_in_user
from capacity.accounts.models import Role, User
from capacity.accounts.pages import PAGE_SIZE, page_of
from capacity.fleet.models import Instance
from enforcement.changes import deciding, lapsing, rules, undoing
from enforcement.changes.api import ChangeFilter
from enforcement.changes.forms import RejectionForm, UndoForm
from enforcement.changes.models import UNENDED_STATES, Change, State, Step
from enforcement.changes.numbers import NAMES, READ_BACK, in_words
from enforcement.changes.previews import undo_lines
from enforcement.changes.proposals import Proposal

TRAIL_LENGTH = 50
ONE_WAVE_WITHIN = timedelta(seconds=1)


class StepRow(NamedTuple):
    step: Step
    wave: int
    values: list[tuple[str, str, str]]  # label, before and read back


@requires(Role.VIEWER)
@require_safe
def change_list(request: HttpRequest) -> HttpResponse:
    urgency = Case(When(state=State.PENDING, then=0), When(state__in=UNENDED_STATES, then=1), default=2)
    changes = Change.objects.select_related("workload__environment", "requester").order_by(urgency, "-id")
    page = page_of(request, ChangeFilter(request.GET, changes).qs)
    context = {"page": page, "entries": [Proposal.of(change) for change in page]}
    return render(request, "changes/changes.html", context)


@requires(Role.VIEWER)
@require_safe
def change_page(request: HttpRequest, pk: int) -> HttpResponse:
    of_workload = [f"workload__{name}" for name in ("environment", "recommendation", "settings", "job_task__job")]
    changes = Change.objects.select_related(*of_workload, "requester", "author", "decider")
    running = Prefetch("workload__instances", Instance.objects.running().select_related("node"), "running_instances")
    change = get_object_or_404(changes.prefetch_related(running), pk=pk)
    user, entry = signed_in_user(request), Proposal.of(change)
    steps = list(_rows(change, change.steps.select_related("node").defer("node__readings")))
    context = {
        "change": change,
        "entry": entry,
        "has_patch": entry.patch and (change.is_open or change.in_force or change.drift) and not change.is_rolling_back,
        "approvals": list(change.approvals.select_related("approver")),
        "page": Paginator(steps, PAGE_SIZE).get_page(request.GET.get("page")),
        "events": list(audit.events_of(change)[:TRAIL_LENGTH])[::-1],
        "seconds": 2 if change.is_open or change.is_rolling_back else 5 if change.watch_due_at else None,
    }
    more = _decision(user, entry, change) if change.state in lapsing.UNBEGUN_STATES else _undoing(change)
    return render(request, "changes/change.html", context | more)


def _decision(user: User, entry: Proposal, change: Change) -> dict[str, object]:
    in_force, is_approver = rules.rules_of(change.workload), user.can(Role.APPROVER)
    lacks_role = f"Approving needs the {Role.APPROVER} role, and yours is {user.role}."
    return {
        "is_unbegun": True,
        "approvers_needed": in_force.approvers_needed,
        "cannot_approve": deciding.why_cannot_approve(user, change, [*entry.concerns], in_force)
        if is_approver
        else lacks_role,
        "can_edit": is_approver or (user == change.requester and user.can(Role.REQUESTER)),
        "rejection_form": RejectionForm(),
        "expires_at": change.created_at + lapsing.EXPIRES_AFTER,
    }


def _undoing(change: Change) -> dict[str, object]:
    if change.state not in undoing.UNDOABLE_STATES or change.is_rolling_back:
        return {}
    return {"undo_form": UndoForm(), "cannot_undo": undoing.why_cannot_undo(change), "undo_lines": undo_lines(change)}


def _rows(change: Change, steps: Iterable[Step]) -> Iterator[StepRow]:
    """A wave is ordered at once, and only when the one before it has answered."""
    wave, next_wave_from = 0, None
    names = [name for name in change.numbers if name in READ_BACK]
    for step in steps:
        wave += next_wave_from is None or step.ordered_at >= next_wave_from
        next_wave_from = step.answered_at or step.ordered_at + ONE_WAVE_WITHIN
        values = [(NAMES[name].label, _held(name, step.before), _held(name, step.read_back)) for name in names]
        yield StepRow(step, wave, values if step.before or step.read_back else [])


def _held(name: str, limits: dict[str, float | None] | None) -> str:
    return in_words(name, limits.get(READ_BACK[name])) if limits else "unknown"
