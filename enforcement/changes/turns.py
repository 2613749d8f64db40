"""When a change may write: not in a freeze, only in its window, and only so many at a time."""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import QuerySet

from enforcement.changes.models import Brakes, Change, Rules, State
from enforcement.changes.rules import Strictest, locked_brakes, rules_of, why_frozen


def next_in_turn() -> Iterator[Change]:
    """The approved changes that may be able to begin. The rest are told why not, all at once."""
    approved = Change.objects.filter(state=State.APPROVED)
    for rules in Rules.objects.exclude(windows="").select_related("environment"):
        if reason := Strictest([rules]).why_closed():
            _tell(approved.filter(workload__environment=rules.environment_id), reason)
            approved = approved.exclude(workload__environment=rules.environment_id)
    for change in approved.select_related("workload").order_by("id"):
        if reason := why_no_turn(Brakes.get()):
            _tell(approved.filter(pk__gte=change.pk), reason)
            return
        yield change


def why_no_turn(brakes: Brakes) -> str | None:
    if brakes.frozen:
        return why_frozen(brakes)
    rolling_out = Change.objects.filter(state=State.APPLYING, is_rolling_back=False, is_paused=False)
    if rolling_out.count() >= brakes.concurrent_rollouts:
        return f"It waits its turn, since at most {brakes.concurrent_rollouts} can roll out at a time."
    return None


def why_behind_rollback(change: Change) -> str | None:
    is_behind = Change.objects.filter(workload=change.workload_id, is_rolling_back=True).exists()
    return "It waits for the rollback of an earlier change." if is_behind else None


def why_held_back(change: Change) -> str | None:
    """Of one that has begun. While its window is closed, which can be for days, others may have its turn."""
    if reason := why_frozen(Brakes.get()) or why_behind_rollback(change):
        return reason
    if reason := rules_of(change.workload).why_closed():
        if not change.is_paused:
            change.store(is_paused=True)
    elif change.is_paused:
        with transaction.atomic():
            if not (reason := why_no_turn(locked_brakes())):
                change.store(is_paused=False)
    return reason


def _tell(changes: QuerySet[Change], reason: str) -> None:
    changes.exclude(reason=reason).update(reason=reason)
