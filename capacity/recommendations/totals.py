"""Capacity, asked, used and needed, for pages and the API alike."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Case, Count, F, FloatField, Q, QuerySet, Sum, Value, When
from django.db.models.expressions import Combinable
from django.db.models.functions import Cast, Coalesce

from capacity.cluster.unwatched import clients_without_agent
from capacity.fleet.models import Environment, Node, Workload
from capacity.recommendations.models import Verdict
from capacity.units import MIB


@dataclass
class Totals:
    """Over running instances, in cores or in bytes. `None` is that nothing is known."""

    capacity: float | None = None
    asked: float | None = None
    used: float | None = None
    needed: float | None = None  # the advice; until there is any, the ask, or else the use
    freeable: float | None = None  # by following the advice, where there is both an ask and advice


@dataclass
class EnvironmentTotals:
    id: int
    name: str
    node_count: int
    workload_count: int
    verdicts: dict[str, int]  # how many workloads have each
    cpu_cores: Totals
    memory_bytes: Totals


def workloads_with_advice() -> QuerySet[Workload]:
    """Annotated with `verdict`, and with what is `asked`, `advised` and `freeable` of each resource.

    Like is compared with like: where a workload declares a CPU cap alone, so does the advice. Advice that is snoozed
    does not count. Only `freeable` is over all instances.
    """
    snoozed = When(recommendation__verdict=Verdict.SNOOZED, then=None)
    only_capped = Q(cpu_ask_cores=None, cpu_limit_cores__isnull=False)
    return Workload.objects.select_related("environment", "recommendation").annotate(
        verdict=Coalesce("recommendation__verdict", Value(Verdict.WAITING.value)),
        cpu_asked_cores=Coalesce("cpu_ask_cores", "cpu_limit_mean_cores", "cpu_limit_cores"),
        cpu_advised_cores=Case(
            snoozed, When(only_capped, "recommendation__cpu_limit_cores"), default="recommendation__cpu_cores"
        ),
        cpu_freeable_cores=(F("cpu_asked_cores") - F("cpu_advised_cores")) * F("instance_count"),
        memory_asked_bytes=Coalesce("memory_limit_mean_bytes", Cast("memory_ask_bytes", FloatField())),
        memory_advised_bytes=Case(snoozed, default="recommendation__memory_bytes"),
        memory_freeable_bytes=(F("memory_asked_bytes") - F("memory_advised_bytes")) * F("instance_count"),
    )


def environment_totals() -> list[EnvironmentTotals]:
    nodes = Node.objects.present().order_by().values("environment")
    capacity = nodes.annotate(count=Count("id"), cpu_cores_=Sum("cpu_cores"), memory_bytes_=Sum("memory_bytes"))
    demand = (
        workloads_with_advice()
        .order_by()
        .values("environment")
        .annotate(
            **{verdict.value: Count("id", filter=Q(verdict=verdict)) for verdict in Verdict},
            **_sums("cpu", "cores"),
            **_sums("memory", "bytes"),
        )
    )
    rows: dict[int, dict[str, Any]] = {}
    for row in [*capacity, *demand]:
        rows.setdefault(row["environment"], {}).update(row)
    clients = clients_without_agent().order_by().values_list("environment")
    for environment, count, cores, mib in clients.annotate(Count("id"), Sum("cpu_cores"), Sum("memory_mib")):
        sums = rows.setdefault(environment, {})
        for name, amount in {"count": count, "cpu_cores_": cores, "memory_bytes_": mib * MIB}.items():
            sums[name] = (sums.get(name) or 0) + amount
    return [_totals(environment, rows[environment.pk]) for environment in Environment.objects.filter(pk__in=rows)]


def _sums(resource: str, unit: str) -> dict[str, Sum]:
    asked, used, advised = (F(f"{resource}_{name}_{unit}") for name in ("asked", "used", "advised"))
    each: dict[str, Combinable] = {
        "asked": asked,
        "used": used,
        "needed": Coalesce(advised, asked, used),
        "freeable": asked - advised,
    }
    return {
        f"{resource}_{name}": Sum(Cast(amount, FloatField()) * F("instance_count")) for name, amount in each.items()
    }


def _totals(environment: Environment, row: dict[str, float]) -> EnvironmentTotals:
    def of(resource: str, unit: str) -> Totals:
        sums = [row.get(f"{resource}_{name}") for name in ("asked", "used", "needed", "freeable")]
        return Totals(row.get(f"{resource}_{unit}_"), *sums)

    verdicts = {verdict: int(row.get(verdict, 0)) for verdict in Verdict.values}
    return EnvironmentTotals(
        environment.pk,
        environment.name,
        int(row.get("count", 0)),
        sum(verdicts.values()),
        verdicts,
        of("cpu", "cores"),
        of("memory", "bytes"),
    )
