"""The end of a change that has not begun, when it has waited too long or what it was based on has moved."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from capacity.errors import ConflictError
from capacity.recommendations.models import Maturity, Recommendation
from enforcement.changes.models import Change, State
from enforcement.changes.numbers import NAMES, lowered
from enforcement.changes.routes import driver_of
from enforcement.changes.transitions import move

EXPIRES_AFTER = timedelta(days=7)
UNBEGUN_STATES = (State.PENDING, State.APPROVED)


def lapse(change: Change) -> None:
    if change.state not in UNBEGUN_STATES:
        return
    if reason := why_expired(change):
        move(change, State.EXPIRED, reason=reason)
    elif reason := driver_of(change.route).why_stale(change) or why_no_longer_advised(change):
        move(change, State.STALE, reason=reason)


def why_expired(change: Change) -> str | None:
    is_old = timezone.now() - change.created_at > EXPIRES_AFTER
    return f"It was not applied within {EXPIRES_AFTER.days} days." if is_old else None


def why_no_longer_advised(change: Change) -> str | None:
    if not change.from_advice or not (names := lowered(change.numbers, change.before)):
        return None
    advice = Recommendation.objects.filter(workload=change.workload_id, maturity=Maturity.READY).first()
    advised = driver_of(change.route).advised(change.workload, advice) if advice else {}
    for name in names:
        if name not in advised or advised[name] > change.numbers[name]:
            label = NAMES[name].label
            return f"Trimtab no longer advises a {label if label.startswith('CPU') else label.lower()} this low."
    return None


@contextmanager
def locked_pending(change: Change, revision: int | None, *, or_approved: bool = False) -> Iterator[None]:
    """A transaction in which the change is as it was read, and at the `revision` that a person saw."""
    lapse(change)
    with transaction.atomic():
        latest = Change.objects.select_for_update(no_key=True).get(pk=change.pk)
        if latest.state not in (UNBEGUN_STATES if or_approved else [State.PENDING]):
            raise ConflictError(f"This change is {latest.get_state_display().lower()}. {latest.reason}".strip())
        if {change.revision, revision or change.revision} != {latest.revision}:
            raise ConflictError("Its numbers have been edited since you saw them. Look at them again.")
        change.state = latest.state
        yield
