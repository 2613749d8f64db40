"""Asking, approving and rejecting: the same for pages and the API."""

from datetime import timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone

from capacity.accounts import audit
from capacity.accounts.models import Role, Site, User
from capacity.errors import ConflictError, NotAllowedError, UserError
from capacity.fleet.models import Instance, Workload
from capacity.project.celery import run_soon
from capacity.recommendations.models import Maturity, Recommendation
from capacity.sizing.samples import MAX_BYTES
from capacity.units import MIB, format_bytes
from enforcement.changes.checks import why_unchangeable
from enforcement.changes.models import OPEN_STATES, Change, Route, State
from enforcement.changes.transitions import move

EXPIRES_AFTER = timedelta(days=7)
ADVANCE_TASK = "enforcement.changes.tasks.advance_changes"


def open_change(workload: Workload) -> Change | None:
    return Change.objects.filter(workload=workload, state__in=OPEN_STATES).first()


def acceptable_advice(workload: Workload) -> int | None:
    """The advised limit, if it differs from the current one and has the history behind it that a shrink needs."""
    advice = Recommendation.objects.filter(workload=workload).first()
    current = workload.memory_limit_bytes
    if not advice or not advice.hard_limit_bytes or advice.hard_limit_bytes == current:
        return None
    grows = current is not None and advice.hard_limit_bytes > current
    return advice.hard_limit_bytes if grows or advice.maturity == Maturity.READY else None


def request_change(user: User, workload: Workload, memory_max_bytes: int, note: str = "", override: str = "") -> Change:
    _check_request(workload, memory_max_bytes)
    override = override.strip()
    unedited = memory_max_bytes == acceptable_advice(workload) and not override
    try:
        with transaction.atomic():
            change = Change.objects.create(
                workload=workload,
                route=Route.LIVE,
                memory_max_bytes=memory_max_bytes,
                memory_before_bytes=workload.memory_limit_bytes,
                requester=user,
                author=None if unedited else user,
                note=note,
                override=override,
            )
            details = {"memory_before_bytes": change.memory_before_bytes, "memory_max_bytes": memory_max_bytes}
            author = str(change.author or audit.TRIMTAB)
            audit.record(user, "change.requested", change, **details, author=author, note=note, override=override)
    except IntegrityError:
        raise ConflictError(f"Only one change to a workload can be open, and {open_change(workload)} is.") from None
    return change


def why_cannot_approve(user: User, change: Change) -> str | None:
    if change.author == user and not Site.get().single_operator:
        return (
            "You wrote these numbers, so another person must approve them. An admin can turn on single-operator mode."
        )
    return None


def approve(user: User, change: Change) -> None:
    lapse(change)
    _check_pending(change)
    if reason := why_cannot_approve(user, change):
        raise NotAllowedError(reason)
    _decide(change, State.APPROVED, user, self_approved=change.author == user)
    run_soon(ADVANCE_TASK)


def reject(user: User, change: Change, reason: str, *, as_approver: bool) -> None:
    """A requester may withdraw their own."""
    if not as_approver and user != change.requester:
        raise NotAllowedError(f"Only {change.requester} or someone with the {Role.APPROVER} role can reject this.")
    if not reason.strip():
        raise UserError("Say why it is rejected.")
    _check_pending(change)
    _decide(change, State.REJECTED, user, reason=reason.strip())


def lapse(change: Change) -> None:
    """End a change that has not begun, if it has waited too long or the limit that it was based on has moved."""
    if change.state not in (State.PENDING, State.APPROVED):
        return
    current = change.workload.memory_limit_bytes
    if timezone.now() - change.created_at > EXPIRES_AFTER:
        move(change, State.EXPIRED, reason=f"It was not applied within {EXPIRES_AFTER.days} days.")
    elif current != change.memory_before_bytes:
        now = "been lifted" if current is None else f"become {format_bytes(current)}"
        move(change, State.STALE, reason=f"The limit has {now} since this was requested.")


def _check_request(workload: Workload, memory_max_bytes: int) -> None:
    if not MIB <= memory_max_bytes <= MAX_BYTES:
        raise UserError(
            f"A limit must lie between 1 MiB and {format_bytes(MAX_BYTES)}, not {memory_max_bytes:,} bytes."
        )
    if reason := why_unchangeable(workload):
        raise UserError(reason)
    if not Instance.objects.running().filter(workload=workload).exclude(memory_limit_bytes=memory_max_bytes).exists():
        raise UserError(f"The limit is {format_bytes(memory_max_bytes)} already.")


def _check_pending(change: Change) -> None:
    if change.state != State.PENDING:
        raise ConflictError(f"This change is {change.get_state_display().lower()}. {change.reason}".strip())


def _decide(change: Change, state: State, user: User, reason: str = "", **details: object) -> None:
    if not move(change, state, user, reason, **details):
        raise ConflictError("Someone else has just decided on this change.")
