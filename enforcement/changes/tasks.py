import logging
from collections.abc import Callable, Iterable
from itertools import chain
from typing import TypeVar

from django.db.models import Q
from django.utils import timezone

from capacity.alerts.models import Kind
from capacity.project.celery import app, for_at_most
from enforcement.changes import automatic
from enforcement.changes.lapsing import UNBEGUN_STATES, lapse
from enforcement.changes.models import Change, Route, State
from enforcement.changes.rollout import advance
from enforcement.changes.routes.job.drift import undone_by_deploy
from enforcement.changes.succession import successor_of
from enforcement.changes.turns import next_in_turn
from enforcement.changes.watching import note_drift, watch

logger = logging.getLogger(__name__)
Item = TypeVar("Item")

# So that a Nomad that hangs leaves a worker threads for live changes.
MOST_CALLS_TO_NOMAD = 2


@app.task
def advance_changes() -> None:
    begun = Change.objects.filter(Q(state=State.APPLYING) | Q(is_rolling_back=True)).select_related("workload")
    _each(advance, filter(_may_call_out, chain(begun.order_by("-is_rolling_back", "is_paused", "id"), next_in_turn())))


@app.task
def watch_changes() -> None:
    due = Change.objects.filter(watch_due_at__lte=timezone.now()).select_related("workload").order_by("watch_due_at")
    _each(watch, for_at_most(2, filter(_may_call_out, due)))


@app.task
def review_changes() -> None:
    for change, how in undone_by_deploy():
        if not change.is_rolling_back and not successor_of(change):
            note_drift(change, Kind.UNDONE_BY_DEPLOY, how)
    unbegun = Change.objects.filter(state__in=UNBEGUN_STATES).select_related("workload").order_by("?")
    _each(lapse, for_at_most(3, unbegun))
    _each(automatic.consider, for_at_most(3, automatic.candidates()))


def _may_call_out(change: Change) -> bool:
    if change.route == Route.LIVE or change.is_rolling_back:
        return True
    return Change.objects.filter(leased_until__gt=timezone.now()).count() < MOST_CALLS_TO_NOMAD


def _each(work: Callable[[Item], None], items: Iterable[Item]) -> None:
    for item in items:
        try:
            work(item)
        except Exception:
            logger.exception("cannot %s %s", work.__name__, item)
