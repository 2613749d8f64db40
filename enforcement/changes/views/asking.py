"""Asking for numbers and editing them. Nothing is stored until what speaks against them has been shown."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from capacity.accounts.access import requires, signed_in_user
from capacity.accounts.models import Role
from capacity.accounts.pages import errors_on, require_form_methods
from capacity.fleet.models import Workload
from enforcement.changes import offers, requesting
from enforcement.changes.forms import ChangeForm, fingerprint, typed
from enforcement.changes.lapsing import UNBEGUN_STATES
from enforcement.changes.models import Change
from enforcement.changes.proposals import RESOURCES, Proposal, part_of
from enforcement.changes.routes import driver_of
from enforcement.changes.routes.base import Disruption


@requires(Role.REQUESTER)
@require_form_methods
def request_change(request: HttpRequest, pk: int) -> HttpResponse:
    advice = _advice(request, pk)
    initial = typed(advice.numbers, advice.ask) if "advice" in request.GET else {}
    return _form_page(request, ChangeForm(advice, request.POST if request.method == "POST" else None, initial))


@requires(Role.REQUESTER)
@require_POST
def accept_advice(request: HttpRequest, pk: int) -> HttpResponse:
    advice, only = _advice(request, pk), request.POST.get("only", "")
    fields = typed(part_of(advice.numbers, only if only in RESOURCES else ""), advice.ask)
    if not fields or any(request.POST.get(name) != text for name, text in fields.items()):
        messages.error(request, "The advice has changed since that page was shown, so nothing was requested.")
        return redirect("workload", pk)
    return _form_page(request, ChangeForm(advice, fields))


@requires(Role.REQUESTER)
@require_form_methods
def edit_change(request: HttpRequest, pk: int) -> HttpResponse:
    user, change = signed_in_user(request), get_object_or_404(Change, pk=pk)
    if not user.can(Role.APPROVER) and user != change.requester:
        raise PermissionDenied(f"Only its requester or someone with the {Role.APPROVER} role can edit this.")
    if change.state not in UNBEGUN_STATES:
        messages.error(request, f"This change is {change.get_state_display().lower()}, so it cannot be edited.")
        return redirect(change)
    advice = Proposal.advised(change.workload, change.route)
    initial = {**typed(change.numbers, advice.ask), "override": change.override, "revision": change.revision}
    return _form_page(request, ChangeForm(advice, request.POST if request.method == "POST" else None, initial), change)


def _advice(request: HttpRequest, pk: int) -> Proposal:
    workload = get_object_or_404(offers.ready_for_offers(Workload.objects.all()), pk=pk)
    route = request.GET.get("route", "")
    return Proposal.advised(workload, route if route in offers.routes_for(workload) else "")


def _form_page(request: HttpRequest, form: ChangeForm, change: Change | None = None) -> HttpResponse:
    workload, route = form.advice.workload, form.advice.route
    context: dict[str, Any] = {
        "workload": workload,
        "change": change,
        "form": form,
        "routes": [Proposal(workload, each, {}) for each in ([route] if change else offers.routes_for(workload))],
        "unchangeable": driver_of(route).why_unavailable(workload),
        "open_change": None if change else requesting.open_change(workload),
    }
    if not context["unchangeable"] and not context["open_change"] and form.is_valid():
        with errors_on(form):
            boosted = form.cleaned_data["startup_aware"]
            draft = Proposal(workload, route, requesting.proposed(workload, route, form.numbers, startup_aware=boosted))
            needs_override = any(concern.overridable for concern in draft.obstacles)
            context |= {"draft": draft, "seen": fingerprint(draft), "needs_override": needs_override}
            if _has_read(request, form, draft):
                if not needs_override or form.cleaned_data["override"]:
                    return redirect(_store(request, form, draft, change))
                form.add_error("override", "Write why, or choose other numbers.")
    return render(request, "changes/request.html", context)


def _has_read(request: HttpRequest, form: ChangeForm, draft: Proposal) -> bool:
    is_plain = not draft.concerns and draft.disruption == Disruption.NONE and not form.cleaned_data["startup_aware"]
    return "preview" not in request.POST and (is_plain or request.POST.get("seen") == fingerprint(draft))


def _store(request: HttpRequest, form: ChangeForm, draft: Proposal, change: Change | None) -> Change:
    user, note, override = signed_in_user(request), form.cleaned_data["note"], form.cleaned_data["override"]
    if not change:
        return requesting.request_change(user, draft.workload, draft.route, draft.numbers, note=note, override=override)
    revision, as_approver = form.cleaned_data["revision"], user.can(Role.APPROVER)
    requesting.edit(user, change, draft.numbers, as_approver=as_approver, revision=revision, override=override)
    return change
