"""Approving and rejecting: the same for pages and the API."""

from capacity.accounts import audit
from capacity.accounts.models import Role, User
from capacity.errors import ConflictError, NotAllowedError, UserError
from enforcement.changes import checks
from enforcement.changes.concern import Concern
from enforcement.changes.lapsing import lapse, locked_pending
from enforcement.changes.models import Approval, Change, State
from enforcement.changes.routes import driver_of
from enforcement.changes.routes.base import Disruption
from enforcement.changes.rules import Strictest, rules_of
from enforcement.changes.transitions import advance_soon, move

NOT_IN_BULK = "It takes the service down for a moment, so it must be approved by itself."


def wrote(user: User, change: Change) -> bool:
    return change.author == user or (change.revision > 1 and change.earlier_authors.contains(user))


def causes_downtime(change: Change) -> bool:
    return driver_of(change.route).disruption(change.workload) == Disruption.DOWNTIME


def why_cannot_approve(user: User, change: Change, concerns: list[Concern], rules: Strictest) -> str | None:
    if wrote(user, change) and not rules.allows_self_approval:
        return (
            "You wrote these numbers, so another person must approve them. "
            "An admin can allow it for the environment, or turn on single-operator mode."
        )
    if bars := [concern.message for concern in checks.obstacles(change, concerns) if concern.bars_approval]:
        return f"This cannot be approved without a written override, so edit it to add one. {bars[0]}"
    if rules.approvers_needed > 1 and change.approvals.filter(approver=user).exists():
        return "You have approved this already. It needs a second person."
    return None


def approve(user: User, change: Change, revision: int | None = None, *, in_bulk: bool = False) -> None:
    """`revision` is the one that they saw. It stays pending until it has as many approvers as it needs."""
    lapse(change)
    rules = rules_of(change.workload)
    concerns = checks.concerns_of(change) if change.state == State.PENDING else []
    with locked_pending(change, revision):
        if revision is None and change.revision > 1:
            raise ConflictError(f"Its numbers have been edited. To approve them, name revision {change.revision}.")
        if reason := why_cannot_approve(user, change, concerns, rules):
            raise NotAllowedError(reason)
        if (downtime := causes_downtime(change)) and in_bulk:
            raise UserError(NOT_IN_BULK)
        Approval.objects.get_or_create(change=change, approver=user)
        if Approval.objects.filter(change=change).count() < rules.approvers_needed:
            audit.record(user, "change.first_approval", change, self_approved=wrote(user, change))
            return
        change.store(downtime_accepted=downtime)
        move(change, State.APPROVED, user, self_approved=wrote(user, change))
    advance_soon()


def reject(user: User, change: Change, reason: str, *, as_approver: bool) -> None:
    """Until its rollout begins. A requester may withdraw their own."""
    if not as_approver and user != change.requester:
        raise NotAllowedError(f"Only its requester or someone with the {Role.APPROVER} role can reject this.")
    if not reason.strip():
        raise UserError("Say why it is rejected.")
    with locked_pending(change, None, or_approved=True):
        move(change, State.REJECTED, user, reason.strip())
