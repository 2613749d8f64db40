from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST, require_safe

from capacity.accounts.access import requires, signed_in_user
from capacity.accounts.models import Role
from capacity.accounts.pages import page_of
from capacity.alerts import raising
from capacity.alerts.models import Alert


@requires(Role.VIEWER)
@require_safe
def alert_list(request: HttpRequest) -> HttpResponse:
    alerts = Alert.objects.select_related("workload", "dismissed_by")
    open_first = alerts.order_by(F("closed_at").desc(nulls_first=True), "-id")
    return render(request, "alerts/alerts.html", {"page": page_of(request, open_first)})


@requires(Role.APPROVER)
@require_POST
def dismiss(request: HttpRequest, pk: int) -> HttpResponse:
    raising.dismiss(signed_in_user(request), get_object_or_404(Alert, pk=pk))
    back = request.POST.get("next", "")
    return redirect(back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else "alerts")
