import re

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from capacity.accounts.access import requires
from capacity.accounts.models import Role
from capacity.accounts.pages import page_of
from capacity.errors import UserError
from capacity.fleet.models import Environment
from capacity.planning.comparison import comparison_of
from capacity.planning.figures import is_open, risk_rows, suppositions_of
from capacity.planning.models import Plan, State
from capacity.planning.node_map import map_of
from capacity.planning.snapshot import snapshot_of
from capacity.planning.trends import forecasts_of

FEWEST_COMPARED, MOST_COMPARED = 2, 4
_KEY = re.compile(r"[0-9]{1,18}")


@requires(Role.VIEWER)
@require_safe
def plan_list(request: HttpRequest) -> HttpResponse:
    page = page_of(request, _plans().defer("blob", "supposed"))
    # Only these rows are swapped, so that the ticks in the others stay.
    open_rows = ",".join(f"#plan-{plan.pk}" for plan in page if is_open(plan))
    context = {"page": page, "open_rows": open_rows, "environments": Environment.objects.all()}
    return render(request, "planning/plans.html", context)


@requires(Role.VIEWER)
@require_safe
def plan_page(request: HttpRequest, pk: int) -> HttpResponse:
    plan = get_object_or_404(_plans(), pk=pk)
    context = {"plan": plan, "is_open": is_open(plan), "supposed": suppositions_of(plan)}
    if result := plan.result:
        context |= {"result": result, "map": map_of(result), "risks": risk_rows(result.before.risk, result.after.risk)}
    return render(request, "planning/plan.html", context)


@requires(Role.VIEWER)
@require_safe
def compare(request: HttpRequest) -> HttpResponse:
    try:
        plans = _chosen(request.GET.getlist("plan"))
    except UserError as error:
        messages.error(request, str(error))
        return redirect("plans")
    return render(request, "planning/compare.html", {"plans": plans, "groups": comparison_of(plans)})


@requires(Role.VIEWER)
@require_safe
def forecast(request: HttpRequest, pk: int) -> HttpResponse:
    environment = get_object_or_404(Environment, pk=pk)
    context: dict[str, object] = {"environment": environment, "environments": Environment.objects.all()}
    try:
        snapshot = snapshot_of(environment)
        context["forecasts"] = forecasts_of(snapshot.environment_ids, snapshot.fleet.hosts)
    except UserError as error:
        context["hindrance"] = str(error)
    return render(request, "planning/forecast.html", context)


def _plans() -> QuerySet[Plan]:
    return Plan.objects.select_related("environment", "author")


def _chosen(keys: list[str]) -> list[Plan]:
    """In the order of the address."""
    keys = list(dict.fromkeys(keys))
    if not FEWEST_COMPARED <= len(keys) <= MOST_COMPARED:
        raise UserError(f"Tick {FEWEST_COMPARED} to {MOST_COMPARED} plans to compare, not {len(keys)}.")
    found = {str(plan.pk): plan for plan in _plans().filter(state=State.DONE, pk__in=filter(_KEY.fullmatch, keys))}
    if set(keys) - found.keys():
        raise UserError("One of those plans has no answer, or has been deleted.")
    return [found[key] for key in keys]
