"""Search, filters and sort of the workload list, for the page and the API alike."""

import django_filters
from django.db.models import Case, F, Q, QuerySet, When

from capacity.fleet.models import Kind, Workload
from capacity.recommendations.models import Verdict
from capacity.recommendations.presentation import RISKS

SORTS = {
    "name": "name",
    "environment": "environment__name",
    "instances": "instance_count",
    "cpu_ask": "cpu_asked_cores",
    "cpu_used": "cpu_used_cores",
    "cpu_advised": "cpu_advised_cores",
    "cpu_freeable": "cpu_freeable_cores",
    "memory_ask": "memory_ask_bytes",
    "memory_used": "memory_used_bytes",
    "memory_advised": "recommendation__memory_bytes",
    "memory_freeable": "memory_freeable_bytes",
    "created": "created_at",
}


def by_priority(workloads: QuerySet[Workload]) -> QuerySet[Workload]:
    """Those at risk by their gravest finding and then the memory that they lack; the others by what they would free."""
    risks = [*(Q(recommendation__findings__has_key=code) for code in RISKS), Q(verdict=Verdict.UNDER)]
    gravity = Case(*(When(risk, then=rank) for rank, risk in enumerate(risks)))
    lacking = Case(When(gravity__isnull=False, then="memory_freeable_bytes"))
    return workloads.alias(gravity=gravity).order_by(
        gravity.asc(nulls_last=True),
        lacking.asc(nulls_last=True),
        F("memory_freeable_bytes").desc(nulls_last=True),
        "name",
        "id",
    )


class WorkloadFilter(django_filters.FilterSet):  # type: ignore[misc]
    """Of `workloads_with_advice()`."""

    search = django_filters.CharFilter("name", "icontains")
    name = django_filters.CharFilter()
    environment = django_filters.CharFilter("environment__name")
    kind = django_filters.ChoiceFilter(choices=Kind.choices)
    verdict = django_filters.ChoiceFilter(choices=Verdict.choices)
    finding = django_filters.CharFilter(method="with_finding")
    sort = django_filters.ChoiceFilter(
        choices=[("priority", "priority"), *((sign + name, sign + name) for name in SORTS for sign in ("", "-"))],
        method="sorted_by",
        help_text="`priority` is risk first and then savings.",
    )

    def with_finding(self, workloads: QuerySet[Workload], _: str, code: str) -> QuerySet[Workload]:
        return workloads.filter(recommendation__findings__has_key=code)

    def sorted_by(self, workloads: QuerySet[Workload], _: str, sort: str) -> QuerySet[Workload]:
        if sort == "priority":
            return by_priority(workloads)
        column = F(SORTS[sort.removeprefix("-")])
        return workloads.order_by((column.desc if sort.startswith("-") else column.asc)(nulls_last=True), "name", "id")
