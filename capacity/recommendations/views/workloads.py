from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from capacity.accounts.access import requires
from capacity.accounts.models import Role
from capacity.accounts.pages import page_of
from capacity.cluster.comparison import compare
from capacity.fleet.classes import cpu_meaning, memory_class
from capacity.fleet.models import Environment, Instance, Kind, Workload
from capacity.recommendations.explanation import explain
from capacity.recommendations.filters import WorkloadFilter, by_priority
from capacity.recommendations.models import Verdict, WorkloadSettings
from capacity.recommendations.presentation import FINDINGS, Sizing
from capacity.recommendations.totals import workloads_with_advice
from capacity.sizing.advice import PROVISIONAL_AFTER_SECONDS, SHRINK_AFTER_SECONDS

DEFAULT_SORT = "priority"
INSTANCES_PER_PAGE = 20
STARTS_DRAWN = 200
SORT_LABELS = {
    DEFAULT_SORT: "Risk, then savings",
    "-memory_freeable": "Most memory to free",
    "-cpu_freeable": "Most CPU to free",
    "-memory_used": "Most memory used",
    "-cpu_used": "Most CPU used",
    "-instances": "Most instances",
    "-created": "Newest",
    "name": "Name",
}


@requires(Role.VIEWER)
@require_safe
def workload_list(request: HttpRequest) -> HttpResponse:
    # The filter drops a sort that it does not know, so the default is applied beneath it.
    filters = WorkloadFilter(request.GET, by_priority(workloads_with_advice()))
    page = page_of(request, filters.qs)
    chosen, choices = filters.form.cleaned_data, _choices()
    context = {
        "page": page,
        "rows": [Sizing(workload) for workload in page],
        "selects": [(name, options.items(), chosen.get(name)) for name, options in choices.items()],
        "sort": chosen.get("sort") or DEFAULT_SORT,
        "sorts": SORT_LABELS,
        "applied": _applied(request, chosen, choices),
        "ignored": list(filters.form.errors),
        "has_workloads": bool(page) or Workload.objects.exists(),
    }
    return render(request, "recommendations/workloads.html", context)


@requires(Role.VIEWER)
@require_safe
def workload_page(request: HttpRequest, pk: int) -> HttpResponse:
    workload = get_object_or_404(workloads_with_advice(), pk=pk)
    running = Instance.objects.running().filter(workload=workload).select_related("node").order_by("node__name", "id")
    explanation = explain(workload)
    task = getattr(workload, "job_task", None)
    context = {
        "workload": workload,
        "task": task,
        "comparison": task and compare(task),
        "memory_class": memory_class(workload),
        "cpu_meaning": cpu_meaning(workload),
        "explanation": explanation,
        "starts": [vars(start) for start in explanation.starts[:STARTS_DRAWN]],
        "settings": WorkloadSettings.of(workload),
        "sizing": Sizing(workload),
        "page": page_of(request, running, INSTANCES_PER_PAGE),
        "provisional_after_seconds": PROVISIONAL_AFTER_SECONDS,
        "shrink_after_seconds": SHRINK_AFTER_SECONDS,
    }
    return render(request, "recommendations/workload.html", context)


def _choices() -> dict[str, dict[str, str]]:
    return {
        "environment": {name: name for name in Environment.objects.values_list("name", flat=True)},
        "verdict": {verdict.value: verdict.label for verdict in Verdict},
        "finding": {code: style.label for code, style in FINDINGS.items()},
        "kind": {kind.value: kind.label for kind in Kind},
    }


def _applied(request: HttpRequest, chosen: dict[str, Any], choices: dict[str, dict[str, str]]) -> list[dict[str, str]]:
    return [
        {"name": name, "label": choices.get(name, {}).get(value, value), "without": _query_without(request, name)}
        for name, value in chosen.items()
        if value and name != "sort"
    ]


def _query_without(request: HttpRequest, name: str) -> str:
    query = request.GET.copy()
    for dropped in (name, "page"):
        query.pop(dropped, None)
    return query.urlencode()
