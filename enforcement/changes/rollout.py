"""Driving an approved change along its route. Any step here can run twice."""

from dataclasses import asdict
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.utils import timezone

from capacity.project.celery import run_soon
from enforcement.changes import automatic, turns, undoing
from enforcement.changes.checks import concerns_of, obstacles
from enforcement.changes.concern import Concern
from enforcement.changes.deciding import has_its_approvers
from enforcement.changes.lapsing import lapse, why_expired, why_no_longer_advised
from enforcement.changes.models import Change, Route, State
from enforcement.changes.routes import driver_of
from enforcement.changes.routes.base import Finished, Harmed, Progress, Stopped, Working
from enforcement.changes.rules import locked_brakes, rules_of
from enforcement.changes.shrinking import UNMEASURED
from enforcement.changes.transitions import move, say
from enforcement.changes.vitals import vitals_before
from enforcement.changes.watching import begin_watch

FIRST_SAMPLES_WITHIN = timedelta(minutes=5)


class _UncheckedError(Exception):
    """A live change is driven in a transaction, and on SQLite every agent would wait while its history is read."""


def advance(change: Change) -> None:
    if change.state == State.APPROVED and not _begin(change):
        return
    try:
        _drive(change, None)
    except _UncheckedError:
        _drive(change, concerns_of(change))


def _drive(change: Change, concerns: list[Concern] | None) -> None:
    driver = driver_of(change.route)
    with driver.exclusive(change.pk) as latest:
        if latest and latest.state == State.APPLYING and not latest.is_rolling_back:
            _settle(latest, driver.apply(latest, partial(_gate, latest, concerns)))
        if latest and latest.is_rolling_back:
            undoing.roll_back(latest)


def _begin(change: Change) -> bool:
    if reason := turns.why_behind_rollback(change) or (rules := rules_of(change.workload)).why_closed():
        say(change, reason)
        return False
    lapse(change)
    if change.state != State.APPROVED:
        return False
    if not (has_its_approvers if change.decider_id else automatic.is_still_allowed)(change, rules):
        move(change, State.PENDING, reason="The rules or an approver's role have changed, so it needs approval again.")
        return False
    before = asdict(vitals_before(change.workload))
    with transaction.atomic():
        # Workers that start changes take turns at this lock, so together they keep to the cap.
        if turns.why_no_turn(locked_brakes()) or not move(change, State.APPLYING):
            return False
        change.store(vitals_before=before, watch_due_at=timezone.now())
    return True


def _gate(change: Change, concerns: list[Concern] | None) -> Working | Stopped | None:
    if Change.objects.filter(pk=change.pk, is_rolling_back=True).exists():
        return Working()
    if not change.written_at and (reason := why_expired(change)):
        return Stopped(State.EXPIRED, reason)
    if reason := turns.why_held_back(change):
        return Working(reason)
    if reason := why_no_longer_advised(change):
        return Stopped(State.STALE, reason)
    if concerns is None:
        if change.route == Route.LIVE:
            raise _UncheckedError
        concerns = concerns_of(change)
    if found := obstacles(change, concerns):
        return Stopped(State.REFUSED, " ".join(concern.message for concern in found))
    if UNMEASURED not in concerns:
        return None
    if change.decided_at and timezone.now() - change.decided_at > FIRST_SAMPLES_WITHIN:
        return Stopped(State.REFUSED, "No samples of it have arrived, so nothing is known of what it needs.")
    return Working(UNMEASURED.message)


def _settle(change: Change, progress: Progress) -> None:
    match progress:
        case Working(doing):
            say(change, doing)
        case Finished(reason):
            with transaction.atomic():
                move(change, State.WATCHING, reason=reason)
                change.store(in_force=True)
                begin_watch(change)
            run_soon("capacity.recommendations.tasks.refresh")  # its advice still speaks of the old numbers
        case Harmed():
            undoing.take_back(change, progress)
        case Stopped(state, reason):
            with transaction.atomic():
                move(change, state, reason=reason)
                if state == State.FAILED and change.written_at:
                    begin_watch(change)  # of the part that was written
                else:
                    change.store(written_at=None, watch_due_at=None)
