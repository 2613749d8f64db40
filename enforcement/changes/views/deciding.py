"""Approving, rejecting and undoing one change."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from capacity.accounts.access import requires, signed_in_user
from capacity.accounts.models import Role
from capacity.accounts.pages import errors_as_messages, require_form_methods, valid_data
from capacity.errors import ConflictError
from enforcement.changes import deciding, undoing
from enforcement.changes.forms import ApprovalForm, RejectionForm, UndoForm
from enforcement.changes.models import Change
from enforcement.changes.previews import undo_preview
from enforcement.changes.routes.base import Disruption


@requires(Role.APPROVER)
@require_POST
def approve(request: HttpRequest, pk: int) -> HttpResponse:
    change = get_object_or_404(Change, pk=pk)
    with errors_as_messages(request):
        seen = valid_data(ApprovalForm(request.POST))
        if deciding.causes_downtime(change) and seen["disruption"] != Disruption.DOWNTIME.name:
            raise ConflictError("It would now take the service down for a moment. Look at it again.")
        deciding.approve(signed_in_user(request), change, seen["revision"])
    return redirect(change)


@requires(Role.REQUESTER)
@require_POST
def reject(request: HttpRequest, pk: int) -> HttpResponse:
    user, change = signed_in_user(request), get_object_or_404(Change, pk=pk)
    with errors_as_messages(request):
        reason = valid_data(RejectionForm(request.POST))["reason"]
        deciding.reject(user, change, reason, as_approver=user.can(Role.APPROVER))
    return redirect(change)


@requires(Role.APPROVER)
@require_form_methods
def undo(request: HttpRequest, pk: int) -> HttpResponse:
    """The change's page fetches the preview apart, so that a slow Nomad never keeps anyone from the button."""
    change = get_object_or_404(Change, pk=pk)
    if request.method != "POST":
        return render(request, "changes/undo_fit.html", {"preview": undo_preview(change)})
    with errors_as_messages(request):
        undoing.undo(signed_in_user(request), change, valid_data(UndoForm(request.POST))["reason"])
    return redirect(change)
