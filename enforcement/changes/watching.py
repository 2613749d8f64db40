"""Comparing a changed workload with how it fared before. Agents do the same for live changes, and sooner."""

from dataclasses import replace
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from capacity.accounts import audit
from capacity.alerts.models import Kind
from capacity.alerts.raising import raise_alert
from capacity.protocol import Vitals
from enforcement.agent.harm import harm
from enforcement.changes import undoing
from enforcement.changes.models import Change, Route, State
from enforcement.changes.numbers import is_same, lowers
from enforcement.changes.routes import driver_of
from enforcement.changes.routes.base import Harmed
from enforcement.changes.rules import rules_of
from enforcement.changes.succession import answerable_numbers, successor_of
from enforcement.changes.transitions import advance_soon, move
from enforcement.changes.vitals import vitals_since

# Harm mostly shows at once, so looks are spaced by a tenth of the change's age, within these bounds.
SOONEST_LOOK, LATEST_LOOK = timedelta(seconds=2), timedelta(minutes=1)


def begin_watch(change: Change) -> None:
    now = timezone.now()
    change.store(watched_until=now + timedelta(seconds=rules_of(change.workload).watch_seconds), watch_due_at=now)
    for older in Change.objects.filter(workload=change.workload_id, pk__lt=change.pk, watch_due_at__isnull=False):
        if not answerable_numbers(older) and not older.is_rolling_back:
            _end_watch(older, f"Change {change.pk} took over before its watch had ended.")


def watch(change: Change) -> None:
    now = timezone.now()
    pause = min(max((now - (change.written_at or now)) / 10, SOONEST_LOOK), LATEST_LOOK)
    is_mine = Change.objects.filter(pk=change.pk, watch_due_at=change.watch_due_at).update(watch_due_at=now + pause)
    if not is_mine or not change.written_at or change.is_rolling_back:
        return
    newer = successor_of(change)
    if newer and newer.state == State.APPLYING:
        return  # harm is then the newer one's
    if change.drift and _is_replaced(change):
        _end_watch(change, "Something else has replaced its numbers.")
    elif harmed := _harm_of(change, int(change.written_at.timestamp())):
        undoing.take_back(change, harmed)
        advance_soon()
    elif change.watched_until and now > change.watched_until:
        _end_watch(change, "Its watch has ended, and no harm was seen.")


@transaction.atomic
def note_drift(change: Change, kind: Kind, how: str) -> None:
    """Someone else has the last word, so its numbers are no longer kept."""
    if Change.objects.filter(pk=change.pk, drift="").update(in_force=False, drift=how):
        audit.record(audit.TRIMTAB, "change.drifted", change, reason=how)
        raise_alert(kind, f"change {change.pk}", how, change.workload, change.get_absolute_url())
        if change.route == Route.JOB:
            _end_watch(change, "A later deploy undid it.")


def _is_replaced(change: Change) -> bool:
    current = driver_of(change.route).current(change.workload)
    matches = [is_same(name, held, value) for name, value in change.numbers.items() for held in current.get(name, [])]
    return bool(matches) and not any(matches)


def _harm_of(change: Change, since: int) -> Harmed | None:
    driver = driver_of(change.route)
    with driver.exclusive(change.pk) as latest:
        seen = driver.watch(latest) if latest else None
    if isinstance(seen, Harmed):
        return seen
    seen, sampled = seen or Vitals(), vitals_since(change.workload, since, of_new_runs=change.route == Route.JOB)
    # Samples cannot tell a restart from a deploy or a new replica.
    after = replace(sampled, oom_kills=max(sampled.oom_kills, seen.oom_kills), restarts=seen.restarts)
    numbers = answerable_numbers(change)
    reason = harm(
        Vitals(**change.vitals_before),
        replace(after, seconds=max(sampled.seconds, seen.seconds)),
        lowers_memory=lowers("memory", numbers, change.before),
        lowers_cpu=lowers("cpu", numbers, change.before),
        instance_count=change.workload.instance_count,
    )
    return Harmed(reason) if reason else None


@transaction.atomic
def _end_watch(change: Change, reason: str) -> None:
    change.store(watch_due_at=None)
    if change.state == State.WATCHING:
        move(change, State.DONE, reason=reason)
