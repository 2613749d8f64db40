from django.db import transaction
from django.utils import timezone

from capacity.accounts import audit
from enforcement.changes.models import OPEN_STATES, Change, State


@transaction.atomic
def move(change: Change, state: State, actor: audit.Actor = audit.TRIMTAB, reason: str = "", **details: object) -> bool:
    """True if the change was still as it was read. Of two who race, one moves it."""
    now = timezone.now()
    fields: dict[str, object] = {"state": state, "reason": reason, "ended_at": None if state in OPEN_STATES else now}
    if not isinstance(actor, str):
        fields |= {"decider": actor, "decided_at": now}
    if not Change.objects.filter(pk=change.pk, state=change.state).update(**fields):
        return False
    for name, value in fields.items():
        setattr(change, name, value)
    audit.record(actor, f"change.{state}", change, **({"reason": reason} if reason else {}), **details)
    return True
