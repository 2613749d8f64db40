"""Approval with no person, where an environment has turned it on, and only within its bounds."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from capacity.errors import UserError
from capacity.fleet.models import Workload
from capacity.recommendations.models import Maturity, Verdict, WorkloadSettings
from enforcement.changes import checks
from enforcement.changes.lapsing import locked_pending
from enforcement.changes.models import OPEN_STATES, Change, Rules, State
from enforcement.changes.numbers import Current, Numbers, size_of
from enforcement.changes.offers import acceptable_advice, advice_of, ready_for_offers, routes_for
from enforcement.changes.requesting import request_change
from enforcement.changes.routes import driver_of
from enforcement.changes.routes.base import Disruption
from enforcement.changes.rules import Strictest, locked_brakes, rules_of
from enforcement.changes.transitions import advance_soon, move

# After a change that worked, and after one that did not or that a person turned down.
REST, LONG_REST = timedelta(days=1), timedelta(days=30)
HARMLESS_FINDINGS = {"idle", "oom_killed", "throttled"}


def candidates() -> Iterator[Change | Workload]:
    """Requests first, and then advice that nobody has asked for."""
    now = timezone.now()
    for rules in Rules.objects.filter(automatic=True):
        if _is_spent(rules):
            continue
        recent = Q(ended_at__gt=now - REST) | (Q(ended_at__gt=now - LONG_REST) & ~Q(state=State.DONE, drift=""))
        # Requests rest too, or a row of small ones would get past the bounds.
        resting = Change.objects.filter(Q(state=State.WATCHING) | recent).values("workload")
        requests = Change.objects.filter(workload__environment=rules.environment_id, state=State.PENDING)
        yield from requests.exclude(workload__in=resting).order_by("?")
        advised = Workload.objects.filter(
            environment=rules.environment_id,
            recommendation__maturity=Maturity.READY,
            recommendation__verdict__in=[Verdict.UNDER, Verdict.OVER],
        )
        idle = advised.exclude(pk__in=resting).exclude(changes__state__in=OPEN_STATES)
        for workload in ready_for_offers(idle.order_by("?")):
            route = routes_for(workload)[0]
            numbers = acceptable_advice(workload, route)
            if numbers and _is_within(rules, workload, route, numbers, driver_of(route).current(workload)):
                yield workload


def consider(candidate: Change | Workload) -> None:
    with suppress(UserError):  # a person got there first
        if isinstance(candidate, Change):
            if not candidate.override and _may_approve(candidate.workload, candidate.route, candidate.numbers):
                _approve(candidate)
            return
        route = routes_for(candidate)[0]
        numbers = acceptable_advice(candidate, route)
        if _may_approve(candidate, route, numbers):
            _approve(request_change(None, candidate, route, numbers))


def is_still_allowed(change: Change, rules: Strictest) -> bool:
    facts = change.workload, change.route, change.numbers, change.before
    return all(each.automatic and _is_within(each, *facts) for each in rules.each)


def _may_approve(workload: Workload, route: str, numbers: Numbers) -> bool:
    driver, advice, settings = driver_of(route), advice_of(workload), WorkloadSettings.of(workload)
    if driver.why_unavailable(workload) or settings.excluded or settings.is_snoozed:
        return False
    if not advice or advice.revision != workload.revision:  # it is about to be worked out again
        return False
    if advice.maturity != Maturity.READY or advice.findings.keys() - HARMLESS_FINDINGS:
        return False
    current = driver.current(workload)
    return all(
        rules.automatic and not _is_spent(rules) and _is_within(rules, workload, route, numbers, current)
        for rules in rules_of(workload).each
    ) and not checks.concerns(workload, route, numbers)


def _is_within(rules: Rules, workload: Workload, route: str, numbers: Numbers, current: Current) -> bool:
    disruption = driver_of(route).disruption(workload)
    if disruption == Disruption.DOWNTIME or (disruption == Disruption.ROLLING and not rules.automatic_restarts):
        return False
    least, most = 1 - rules.automatic_shrink_percent / 100, 1 + rules.automatic_grow_percent / 100
    return numbers.keys() <= current.keys() and all(
        least * size_of(name, held) <= value <= most * size_of(name, held)
        for name, value in numbers.items()
        for held in current[name]
    )


def _is_spent(rules: Rules) -> bool:
    today = Change.objects.filter(decider=None, decided_at__gt=timezone.now() - timedelta(days=1))
    return today.filter(workload__environment=rules.environment_id).count() >= rules.automatic_per_day


@transaction.atomic
def _approve(change: Change) -> None:
    locked_brakes()  # so that two workers do not both take the day's last
    if not any(map(_is_spent, rules_of(change.workload).each)):
        with locked_pending(change, change.revision):
            move(change, State.APPROVED, automatic=True)
        advance_soon()
