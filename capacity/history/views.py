from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from capacity.accounts.access import requires
from capacity.accounts.models import Role
from capacity.fleet.models import Node, Workload
from capacity.history.chart import RANGES
from capacity.history.forms import WindowForm
from capacity.history.window import chart_to_the_edges, end_of_history, latest_chart


@requires(Role.VIEWER)
@require_safe
def workload_chart(request: HttpRequest, pk: int) -> HttpResponse:
    return _chart_data(request, get_object_or_404(Workload, pk=pk))


@requires(Role.VIEWER)
@require_safe
def node_chart(request: HttpRequest, pk: int) -> HttpResponse:
    return _chart_data(request, get_object_or_404(Node, pk=pk))


def _chart_data(request: HttpRequest, owner: Workload | Node) -> JsonResponse:
    """An address that was mangled gets the default window."""
    form = WindowForm(request.GET)
    window = form.cleaned_data if form.is_valid() else {}
    if window.get("end"):
        return JsonResponse(vars(chart_to_the_edges(owner, window["start"], window["end"])) | {"range": "zoom"})
    name, end = window.get("range", ""), end_of_history(owner)
    return JsonResponse(vars(latest_chart(owner, RANGES.get(name), end)) | {"range": name, "ended": bool(end)})
