"""The review queue, and acting on a selection from it: first a confirmation, then a result for each entry."""

import json
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from capacity.accounts.access import Page, requires, signed_in_user
from capacity.accounts.models import Role
from capacity.accounts.pages import errors_as_messages, page_of
from capacity.errors import UserError
from capacity.fleet.models import Environment, Kind
from enforcement.changes.picking import Action
from enforcement.changes.queue import SHOWN, QueueFilter, entries_of, queued_workloads
from enforcement.changes.queue_serializers import SelectionSerializer
from enforcement.changes.selection import Selection

VERBS = {
    Action.REQUEST: "Request",
    Action.APPROVE: "Approve",
    Action.ACCEPT: "Accept and approve",
    Action.REJECT: "Reject",
}


@requires(Role.VIEWER)
@require_safe
def queue_page(request: HttpRequest) -> HttpResponse:
    filters = QueueFilter(request.GET, queued_workloads())
    page = page_of(request, filters.qs)
    choices = {
        "show": SHOWN,
        "environment": {name: name for name in Environment.objects.values_list("name", flat=True)},
        "kind": {kind.value: kind.label for kind in Kind if kind not in (Kind.IMPORTED, Kind.PROCESS)},
    }
    chosen = filters.form.cleaned_data
    context = {
        "page": page,
        "entries": entries_of(page),
        "selects": [(name, options.items(), chosen.get(name)) for name, options in choices.items()],
        "is_filtered": any(chosen.values()),
        "ignored": list(filters.form.errors),
    }
    return render(request, "changes/queue.html", context)


def selection_page(action: Action) -> Page[[]]:
    @requires(action.role)
    @require_POST
    def page(request: HttpRequest) -> HttpResponse:
        filters = QueryDict(request.POST.get("filters", "")).urlencode()
        back = f"{reverse('queue')}?{filters}".rstrip("?")
        try:
            selection = _selection(request, action)
        except UserError as error:
            messages.error(request, str(error))
            return redirect(back)
        context: dict[str, Any] = {"selection": selection, "verb": VERBS[action], "filters": filters, "back": back}
        if "confirmed" in request.POST:
            with errors_as_messages(request):
                context |= {"results": selection.carry_out(), "is_done": True}
        results = context["results"] = context.get("results") or selection.preview()
        passed = [result.entry for result in results if result.ok and result.entry]
        counts = {"passed": passed, "left_out": len(results) - len(passed)}
        has_advice = any(not entry.change for entry in passed)
        return render(request, "changes/selection.html", context | counts | {"has_advice": has_advice})

    return page


def _selection(request: HttpRequest, action: Action) -> Selection:
    if not (ticked := request.POST.getlist("item")):
        raise UserError("Tick at least one entry first.")
    try:
        items = [json.loads(item) for item in ticked]
    except (ValueError, RecursionError):
        raise UserError("That selection cannot be read. Make it again.") from None
    options = {name: value for name in ("only", "reason", "days") if (value := request.POST.get(name))}
    wanted = SelectionSerializer(data={"items": items, **options})
    if not wanted.is_valid():
        raise UserError(f"Nothing was done, since these cannot be used: {', '.join(wanted.errors)}.")
    user, values = signed_in_user(request), dict(wanted.validated_data)
    del values["preview"]
    return Selection(user, action, as_approver=user.can(Role.APPROVER), **values)
