"""Search, filters and sort of the workload list, for the page and the API alike."""

import django_filters
from django.db.models import Case, F, QuerySet, When

from capacity.fleet.models import Kind, Workload
from capacity.recommendations.models import Verdict

SORTS = {
    "name": "name",
    "environment": "environment__name",
    "instances": "instance_count",
    "cpu_ask": "cpu_ask_cores",
    "cpu_used": "cpu_used_cores",
    "cpu_advised": "recommendation__cpu_cores",
    "cpu_freeable": "cpu_freeable_cores",
    "memory_ask": "memory_ask_bytes",
    "memory_used": "memory_used_bytes",
    "memory_advised": "recommendation__memory_bytes",
    "memory_freeable": "memory_freeable_bytes",
    "created": "created_at",
}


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
            killed = When(recommendation__findings__has_key="oom_killed", then=0)
            risk = Case(killed, When(verdict=Verdict.UNDER, then=1), default=2)
            return workloads.order_by(risk, F("memory_freeable_bytes").desc(nulls_last=True), "name", "id")
        column = F(SORTS[sort.removeprefix("-")])
        return workloads.order_by((column.desc if sort.startswith("-") else column.asc)(nulls_last=True), "name", "id")
