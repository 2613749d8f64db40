"""Asking, approving and rejecting: the same for pages and the API."""

from datetime import timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone

from capacity.accounts import audit
from capacity.accounts.models import Role, Site, User
from capacity.errors import ConflictError, NotAllowedError, UserError
from capacity.fleet.models import Workload
from capacity.project.celery import run_soon
from capacity.recommendations.models import Maturity, Recommendation, WorkloadSettings
from capacity.sizing.samples import MAX_BYTES
from capacity.units import MIB, format_bytes, format_limit
from enforcement.changes import checks
from enforcement.changes.models import OPEN_STATES, Change, Route, State
from enforcement.changes.transitions import move

EXPIRES_AFTER = timedelta(days=7)
ADVANCE_TASK = "enforcement.changes.tasks.advance_changes"


def open_change(workload: Workload) -> Change | None:
    return Change.objects.filter(workload=workload, state__in=OPEN_STATES).first()


def acceptable_advice(workload: Workload) -> int | None:
    """The advised limit, if it differs from the current one. To lower any instance's, it needs six days behind it."""
    advice, limits = Recommendation.objects.filter(workload=workload).first(), checks.current_limits(workload)
    if not advice or not (limit := advice.hard_limit_bytes) or limits == [limit]:
        return None
    return limit if advice.maturity == Maturity.READY or not checks.lowers_any(limits, limit) else None


def request_change(user: User, workload: Workload, memory_max_bytes: int, note: str = "", override: str = "") -> Change:
    limits = checks.current_limits(workload)
    _check_request(workload, limits, memory_max_bytes)
    risks = [concern.needed_bytes for concern in checks.concerns(workload, memory_max_bytes) if concern.overridable]
    override = override.strip() if risks else ""
    unedited = memory_max_bytes == acceptable_advice(workload) and not override
    facts = {"memory_limits_before": limits, "memory_max_bytes": memory_max_bytes, "note": note, "override": override}
    try:
        with transaction.atomic():
            change = Change.objects.create(
                workload=workload,
                route=Route.LIVE,
                requester=user,
                author=WorkloadSettings.of(workload).bound_setter(memory_max_bytes) if unedited else user,
                from_advice=unedited,
                overridden_bytes=max(risks) if override else None,
                **facts,
            )
            audit.record(user, "change.requested", change, **facts, author=str(change.author or audit.TRIMTAB))
    except IntegrityError:
        raise ConflictError(f"Only one change to a workload can be open, and {open_change(workload)} is.") from None
    return change


def why_cannot_approve(user: User, change: Change, concerns: list[checks.Concern]) -> str | None:
    if change.author == user and not Site.get().single_operator:
        return (
            "You wrote these numbers, so another person must approve them. An admin can turn on single-operator mode."
        )
    if bars := [concern.message for concern in checks.obstacles(change, concerns) if concern.bars_approval]:
        return f"This cannot be approved without a written override, so reject it and ask again with one. {bars[0]}"
    return None


def approve(user: User, change: Change) -> None:
    lapse(change)
    _check_pending(change)
    if reason := why_cannot_approve(user, change, checks.concerns_of(change)):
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
    """End a change that has not begun, if it has waited too long or what it was based on has moved."""
    if change.state not in (State.PENDING, State.APPROVED):
        return
    if timezone.now() - change.created_at > EXPIRES_AFTER:
        move(change, State.EXPIRED, reason=f"It was not applied within {EXPIRES_AFTER.days} days.")
    elif reason := why_stale(change, checks.current_limits(change.workload)):
        move(change, State.STALE, reason=reason)


def why_stale(change: Change, limits: list[int | None]) -> str | None:
    """`limits` are those that it would replace."""
    if moved := [limit for limit in limits if limit not in [*change.memory_limits_before, change.memory_max_bytes]]:
        return f"Since this was requested, an instance has come to have {format_limit(moved[0])}."
    if change.from_advice and checks.lowers_any(limits, change.memory_max_bytes):
        advice = Recommendation.objects.filter(workload=change.workload_id, maturity=Maturity.READY).first()
        if not advice or not advice.hard_limit_bytes or advice.hard_limit_bytes > change.memory_max_bytes:
            return "Trimtab no longer advises a limit this low."
    return None


def _check_request(workload: Workload, limits: list[int | None], memory_max_bytes: int) -> None:
    if not MIB <= memory_max_bytes <= MAX_BYTES:
        raise UserError(
            f"A limit must lie between 1 MiB and {format_bytes(MAX_BYTES)}, not {memory_max_bytes:,} bytes."
        )
    if reason := checks.why_unchangeable(workload):
        raise UserError(reason)
    if set(limits) <= {memory_max_bytes}:
        raise UserError(f"The limit is {format_bytes(memory_max_bytes)} already.")


def _check_pending(change: Change) -> None:
    if change.state != State.PENDING:
        raise ConflictError(f"This change is {change.get_state_display().lower()}. {change.reason}".strip())


def _decide(change: Change, state: State, user: User, reason: str = "", **details: object) -> None:
    if not move(change, state, user, reason, **details):
        raise ConflictError("Someone else has just decided on this change.")
