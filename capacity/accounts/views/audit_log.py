from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from capacity.accounts.access import requires
from capacity.accounts.forms import AuditSearchForm
from capacity.accounts.models import AuditEvent, Role
from capacity.accounts.pages import page_of


@requires(Role.VIEWER)
@require_safe
def audit_log(request: HttpRequest) -> HttpResponse:
    form, events = AuditSearchForm(request.GET), AuditEvent.objects.all()
    if search := form.is_valid() and form.cleaned_data["search"]:
        events = events.filter(Q(actor__icontains=search) | Q(action__icontains=search) | Q(subject__icontains=search))
    return render(request, "accounts/audit.html", {"page": page_of(request, events)})
