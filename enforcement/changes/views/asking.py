"""Asking for a limit. Nothing is created until its concerns have been shown."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from capacity.accounts.access import requires, signed_in_user
from capacity.accounts.models import Role
from capacity.accounts.pages import errors_on, require_form_methods
from capacity.fleet.forms import as_typed
from capacity.fleet.models import Workload
from enforcement.changes import checks, offers, requesting
from enforcement.changes.forms import ChangeForm, fingerprint
from enforcement.changes.presentation import effect_of
from enforcement.changes.routes import driver_of


@requires(Role.REQUESTER)
@require_form_methods
def request_change(request: HttpRequest, pk: int) -> HttpResponse:
    form = ChangeForm(request.POST if request.method == "POST" else None)
    return _create_or_review(request, get_object_or_404(Workload, pk=pk), form)


@requires(Role.REQUESTER)
@require_POST
def accept_advice(request: HttpRequest, pk: int) -> HttpResponse:
    workload = get_object_or_404(Workload, pk=pk)
    advised = offers.acceptable_advice(workload, "live").get("memory_max_bytes")
    if advised is None or request.POST.get("limit") != as_typed(advised):
        messages.error(request, "The advice has changed since that page was shown, so nothing was requested.")
        return redirect("workload", pk)
    return _create_or_review(request, workload, ChangeForm(request.POST))


def _create_or_review(request: HttpRequest, workload: Workload, form: ChangeForm) -> HttpResponse:
    unchangeable, open_change = driver_of("live").why_unavailable(workload), requesting.open_change(workload)
    context = {"workload": workload, "form": form, "unchangeable": unchangeable, "open_change": open_change}
    if unchangeable or open_change or not form.is_valid():
        return render(request, "changes/request.html", context)
    limit, note, override = (form.cleaned_data[name] for name in ("limit", "note", "override"))
    concerns = checks.concerns(workload, "live", {"memory_max_bytes": limit})
    seen = fingerprint(limit, concerns)
    needs_override = any(concern.blocks and concern.overridable for concern in concerns)
    if not concerns or request.POST.get("seen") == seen:
        if needs_override and not override:
            form.add_error("override", "Write why, or choose a higher limit.")
        else:
            with errors_on(form, "limit"):
                user = signed_in_user(request)
                change = requesting.request_change(
                    user, workload, "live", {"memory_max_bytes": limit}, note=note, override=override
                )
                return redirect("change", change.pk)
    effect = effect_of(workload, workload.memory_limit_bytes, limit)
    review = {"concerns": concerns, "seen": seen, "needs_override": needs_override, "effect": effect}
    return render(request, "changes/request.html", context | review)
