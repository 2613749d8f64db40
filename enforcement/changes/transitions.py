from django.db import transaction
from django.utils import timezone

from capacity.accounts import audit
from capacity.project.celery import run_soon
from enforcement.changes.models import UNENDED_STATES, Change, State


@transaction.atomic
def move(change: Change, state: State, actor: audit.Actor = audit.TRIMTAB, reason: str = "", **details: object) -> bool:
    """True if the change was still as it was read. Of two who race, one moves it."""
    now = timezone.now()
    fields: dict[str, object] = {"state": state, "reason": reason, "ended_at": None if state in UNENDED_STATES else now}
    if state in (State.APPROVED, State.REJECTED):
        fields |= {"decider": None if isinstance(actor, str) else actor, "decided_at": now}
    elif state == State.PENDING:
        fields |= {"decider": None, "decided_at": None}
    if not Change.objects.filter(pk=change.pk, state=change.state, revision=change.revision).update(**fields):
        return False
    for name, value in fields.items():
        setattr(change, name, value)
    audit.record(actor, f"change.{state}", change, **({"reason": reason} if reason else {}), **details)
    return True


def say(change: Change, doing: str) -> None:
    """What it waits for."""
    if change.reason != doing:
        Change.objects.filter(pk=change.pk, state=change.state).update(reason=doing)


def advance_soon() -> None:
    run_soon("enforcement.changes.tasks.advance_changes")
