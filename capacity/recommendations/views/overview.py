from collections.abc import Sequence
from dataclasses import astuple

from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from capacity.accounts.access import requires
from capacity.accounts.models import Role
from capacity.fleet.amounts import Amounts, Resource, unit_for
from capacity.fleet.models import Node
from capacity.recommendations.filters import WorkloadFilter, by_priority
from capacity.recommendations.models import Recommendation, Verdict
from capacity.recommendations.presentation import FINDINGS, RISKS, Sizing
from capacity.recommendations.totals import EnvironmentTotals, Totals, environment_totals, workloads_with_advice

SHORTLIST_LENGTH = 6


@requires(Role.VIEWER)
@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    environments = environment_totals()
    savings = _largest_savings()
    context = {
        "environments": [_card(environment) for environment in environments],
        "memory": _added([environment.memory_bytes for environment in environments]),
        "cpu": _added([environment.cpu_cores for environment in environments]),
        "verdicts": {name: sum(each.verdicts[name] for each in environments) for name in Verdict.values},
        "workload_count": sum(environment.workload_count for environment in environments),
        "risks": _risk_counts(),
        "nodes": _node_counts(),
        "at_risk": _most_at_risk(),
        "savings": savings,
        "savings_unit": unit_for("memory", *(each.memory.total_difference for each in savings)),
    }
    return render(request, "recommendations/overview.html", context)


def _most_at_risk() -> list[Sizing]:
    at_risk = by_priority(workloads_with_advice()).filter(Q(gravity__isnull=False))
    return [Sizing(workload) for workload in at_risk[:SHORTLIST_LENGTH]]


def _largest_savings() -> list[Sizing]:
    ordered = WorkloadFilter({"sort": "-memory_freeable"}, workloads_with_advice()).qs
    return [Sizing(workload) for workload in ordered.filter(memory_freeable_bytes__gt=0)[:SHORTLIST_LENGTH]]


def _card(environment: EnvironmentTotals) -> dict[str, object]:
    def amounts(resource: Resource, totals: Totals) -> Amounts:
        return Amounts(resource, totals.asked, totals.used, totals.needed, totals.capacity)

    return {
        "totals": environment,
        "memory": amounts("memory", environment.memory_bytes),
        "cpu": amounts("cpu", environment.cpu_cores),
    }


def _added(parts: Sequence[Totals]) -> Totals:
    """What is unknown in every part stays unknown."""
    known = [[each for each in column if each is not None] for column in zip(*map(astuple, parts), strict=True)]
    return Totals(*(sum(column) if column else None for column in known))


def _risk_counts() -> list[dict[str, object]]:
    counts = Recommendation.objects.aggregate(**{code: Count("id", filter=Q(findings__has_key=code)) for code in RISKS})
    return [{"code": code, "count": count, **FINDINGS[code]._asdict()} for code, count in counts.items() if count]


def _node_counts() -> dict[str, int]:
    nodes = Node.objects.filter(credential_hash__isnull=False).only("credential_hash", "reported_at", "enforcing")
    reporting = [node for node in nodes if node.is_reporting]
    return {
        "enrolled": len(nodes),
        "reporting": len(reporting),
        "silent": len(nodes) - len(reporting),
        "enforcing": sum(node.enforcing for node in reporting),
    }
