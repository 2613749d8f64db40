"""Taking a change back. It waits for no approval, window, freeze or cap."""

import math

from django.db import transaction
from django.utils import timezone

from capacity.accounts import audit
from capacity.accounts.models import User
from capacity.alerts.models import Kind
from capacity.alerts.raising import close_alert, raise_alert
from capacity.errors import ConflictError
from capacity.recommendations.setbacks import remember_setback
from enforcement.changes.checks import limit_concerns_of
from enforcement.changes.concern import Concern
from enforcement.changes.models import Change, State
from enforcement.changes.numbers import lowered, size_of
from enforcement.changes.routes import driver_of
from enforcement.changes.routes.base import Finished, Harmed, Stopped
from enforcement.changes.succession import answerable_numbers, successor_of
from enforcement.changes.transitions import advance_soon, move, say

UNDOABLE_STATES = (State.APPLYING, State.WATCHING, State.DONE, State.FAILED, State.ROLLBACK_FAILED)


def why_cannot_undo(change: Change) -> str | None:
    if change.is_rolling_back:
        return "It is being rolled back already."
    if change.state not in UNDOABLE_STATES:
        return f"This change is {change.get_state_display().lower()}, so there is nothing to undo."
    if not change.written_at and change.state != State.APPLYING:
        return "No record is kept of anything that it wrote. Ask for the old numbers as a new change."
    if newer := successor_of(change):
        return f"Change {newer.pk} has written over it. Undo that one first."
    return None


def old_numbers(change: Change) -> dict[str, float | None]:
    """Where its instances differed, the most that any had. `None` is no limit, or none."""
    return {name: change.before[name][-1] for name in change.numbers if change.before.get(name)}


def undo_concerns(change: Change) -> list[Concern]:
    """For the preview. None of them stops an undo. It may call Nomad."""
    numbers = {name: value for name, value in old_numbers(change).items() if value}
    driver = driver_of(change.route)
    is_available = not driver.why_unavailable(change.workload)
    shrinking = limit_concerns_of(change.workload, change.route, numbers) if is_available else []
    return [*driver.undo_concerns(change), *(Concern(each.message) for each in shrinking if each.needed_bytes)]


def undo(user: User, change: Change, reason: str = "") -> None:
    if obstacle := why_cannot_undo(change):
        raise ConflictError(obstacle)
    if not _begin(change, user, f"{user} undid it. {reason.strip()}".strip(), UNDOABLE_STATES):
        raise ConflictError("It is being rolled back already.")
    advance_soon()


@transaction.atomic
def take_back(change: Change, harmed: Harmed, actor: audit.Actor = audit.TRIMTAB) -> None:
    # One whose rollback has failed is left to a person, or it would be tried for ever.
    if _begin(change, actor, harmed.reason, tuple({*UNDOABLE_STATES} - {State.ROLLBACK_FAILED})):
        raise_alert(Kind.ROLLED_BACK, f"change {change.pk}", harmed.reason, change.workload, change.get_absolute_url())
    # Also where a person was quicker to undo it.
    for name in lowered(answerable_numbers(change), change.before) if harmed.blames_numbers else []:
        safe = size_of(name, change.before[name][-1])
        remember_setback(change.workload, name, change.numbers[name], None if math.isinf(safe) else safe, harmed.reason)


def resume(change: Change) -> None:
    """A rollback that failed, now that what it lacked has come."""
    Change.objects.filter(pk=change.pk, state=State.ROLLBACK_FAILED).update(is_rolling_back=True)


def roll_back(change: Change) -> None:
    """Call it with the change held `exclusive`."""
    progress = driver_of(change.route).undo(change) if change.written_at else Finished("Nothing had been written.")
    if not isinstance(progress, Finished | Stopped):
        say(change, progress.doing)
        return
    subject, reason = f"change {change.pk}", f"{change.rollback_reason} {progress.reason}"
    with transaction.atomic():
        change.refresh_from_db()
        change.store(is_rolling_back=False, in_force=False, watch_due_at=None)
        if isinstance(progress, Finished):
            move(change, State.ROLLED_BACK, reason=reason)
            close_alert(Kind.ROLLBACK_FAILED, subject)
        else:
            move(change, State.ROLLBACK_FAILED, reason=reason)
            raise_alert(Kind.ROLLBACK_FAILED, subject, reason, change.workload, change.get_absolute_url())


@transaction.atomic
def _begin(change: Change, actor: audit.Actor, reason: str, states: tuple[State, ...]) -> bool:
    fields = {"is_rolling_back": True, "rollback_reason": reason, "rollback_began_at": timezone.now()}
    if not Change.objects.filter(pk=change.pk, state__in=states, is_rolling_back=False).update(**fields):
        return False
    vars(change).update(fields)
    audit.record(actor, "change.rolling_back", change, reason=reason)
    return True
