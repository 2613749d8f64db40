"""Reading, approving and rejecting changes."""

from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from capacity.accounts import audit
from capacity.accounts.access import requires, signed_in_user
from capacity.accounts.models import Role, User
from capacity.accounts.pages import errors_as_messages, page_of, valid_data
from enforcement.changes import checks, deciding, lapsing, rules
from enforcement.changes.api import ChangeFilter
from enforcement.changes.forms import RejectionForm
from enforcement.changes.models import OPEN_STATES, Change, State
from enforcement.changes.presentation import effect_of

TRAIL_LENGTH = 50


@requires(Role.VIEWER)
@require_safe
def change_list(request: HttpRequest) -> HttpResponse:
    urgency = Case(When(state=State.PENDING, then=0), When(state__in=OPEN_STATES, then=1), default=2)
    changes = Change.objects.select_related("workload__environment", "requester").order_by(urgency, "-id")
    page = page_of(request, ChangeFilter(request.GET, changes).qs)
    rows = [(each, effect_of(each.workload, each.memory_before_bytes, each.memory_max_bytes)) for each in page]
    return render(request, "changes/changes.html", {"page": page, "rows": rows})


@requires(Role.VIEWER)
@require_safe
def change_page(request: HttpRequest, pk: int) -> HttpResponse:
    related = ["workload__environment", "workload__recommendation", "requester", "author", "decider"]
    change = get_object_or_404(Change.objects.select_related(*related), pk=pk)
    steps = page_of(request, change.steps.select_related("node").defer("node__readings"))
    touched = steps.paginator.count if change.state == State.DONE else 0
    context = {
        "change": change,
        "effect": effect_of(change.workload, change.memory_before_bytes, change.memory_max_bytes, touched),
        "page": steps,
        "events": list(audit.events_of(change)[:TRAIL_LENGTH])[::-1],
    }
    decision = _decision(signed_in_user(request), change) if change.state == State.PENDING else {}
    return render(request, "changes/change.html", context | decision)


@requires(Role.APPROVER)
@require_POST
def approve(request: HttpRequest, pk: int) -> HttpResponse:
    with errors_as_messages(request):
        deciding.approve(signed_in_user(request), get_object_or_404(Change, pk=pk))
    return redirect("change", pk)


@requires(Role.REQUESTER)
@require_POST
def reject(request: HttpRequest, pk: int) -> HttpResponse:
    user, change = signed_in_user(request), get_object_or_404(Change, pk=pk)
    with errors_as_messages(request):
        reason = valid_data(RejectionForm(request.POST))["reason"]
        deciding.reject(user, change, reason, as_approver=user.can(Role.APPROVER))
    return redirect("change", pk)


def _decision(user: User, change: Change) -> dict[str, object]:
    lacks_role = f"Approving needs the {Role.APPROVER} role, and yours is {user.role}."
    concerns = checks.concerns_of(change)
    return {
        "concerns": concerns,
        "cannot_approve": deciding.why_cannot_approve(user, change, concerns, rules.rules_of(change.workload))
        if user.can(Role.APPROVER)
        else lacks_role,
        "rejection_form": RejectionForm(),
        "expires_at": change.created_at + lapsing.EXPIRES_AFTER,
    }
