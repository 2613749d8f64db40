"""What awaits a decision: pending changes, and advice that nobody has asked for. One entry for each workload."""

from collections.abc import Iterable

import django_filters
from django.db.models import Case, F, FilteredRelation, FloatField, Q, QuerySet, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from capacity.fleet.models import Kind, Workload
from capacity.project.api import IdFilter
from capacity.recommendations.filters import by_priority
from capacity.recommendations.models import Maturity, Verdict
from capacity.recommendations.totals import workloads_with_advice
from enforcement.changes.models import OPEN_STATES, Change, State
from enforcement.changes.offers import ready_for_offers
from enforcement.changes.proposals import Proposal

SHOWN = {"changes": "Pending changes", "advice": "Advice", "risks": "At risk"}


def queued_workloads() -> QuerySet[Workload]:
    """Risk first, and then savings."""
    workloads = workloads_with_advice().annotate(
        open=FilteredRelation("changes", condition=Q(changes__state__in=OPEN_STATES)),
        change_id=F("open__id"),
    )
    asked_for = Coalesce("open__memory_bytes", "open__memory_max_bytes", output_field=FloatField())
    freed = (F("memory_asked_bytes") - asked_for) * F("instance_count")
    return by_priority(
        workloads.alias(advised_limit=Coalesce("recommendation__memory_max_bytes", "recommendation__memory_bytes"))
        .annotate(memory_freeable_bytes=Case(When(change_id=None, then="memory_freeable_bytes"), default=freed))
        .filter(Q(open__state=State.PENDING) | (Q(change_id=None) & _has_advice()))
    )


def _has_advice() -> Q:
    """As near as SQL comes to `offers.acceptable_advice`. Where it errs, the entry says why it has no numbers."""
    ready = Q(recommendation__maturity=Maturity.READY)

    def limits(lookup: str) -> Q:
        memory = Q(**{f"advised_limit__{lookup}": F("memory_limit_bytes")})
        return memory | Q(**{f"recommendation__cpu_limit_cores__{lookup}": F("cpu_limit_cores")})

    job = Q(kind=Kind.NOMAD, job_task__declared=True) & (ready | Q(verdict=Verdict.UNDER))
    running = Q(kind__in=[Kind.CGROUP, Kind.SYSTEMD, Kind.CONTAINER], instance_count__gt=0)
    live = running & (limits("gt") | (ready & limits("lt")))
    awake = Q(settings__snoozed_until=None) | Q(settings__snoozed_until__lte=timezone.now())
    return Q(verdict__in=[Verdict.UNDER, Verdict.OVER]) & awake & (job | live)


def entries_of(page: Iterable[Workload]) -> list[Proposal]:
    """Of some of `queued_workloads()`, with a fixed number of queries."""
    change_ids = {workload.pk: vars(workload)["change_id"] for workload in page}
    workloads = ready_for_offers(Workload.objects.all()).in_bulk(change_ids)
    changes = Change.objects.select_related("requester").in_bulk(filter(None, change_ids.values()))
    for change in changes.values():
        change.workload = workloads[change.workload_id]
    return [Proposal.of(changes[pk]) if pk else Proposal.advised(workloads[each]) for each, pk in change_ids.items()]


class QueueFilter(django_filters.FilterSet):  # type: ignore[misc]
    search = django_filters.CharFilter("name", "icontains")
    environment = django_filters.CharFilter("environment__name")
    workload = IdFilter("id")
    kind = django_filters.ChoiceFilter(choices=Kind.choices)
    show = django_filters.ChoiceFilter(choices=list(SHOWN.items()), method="showing")

    def showing(self, workloads: QuerySet[Workload], _: str, shown: str) -> QuerySet[Workload]:
        if shown == "risks":
            return workloads.filter(Q(gravity__isnull=False))
        return workloads.filter(Q(change_id__isnull=shown == "advice"))
