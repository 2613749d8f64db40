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
    may_have_others = change.author_id is not None and (change.revision > 1 or change.from_advice)
    return change.author == user or (may_have_others and change.earlier_authors.contains(user))


def has_its_approvers(change: Change, rules: Strictest) -> bool:
    """Drops the approvals of those who could not give them now."""
    approvals = Approval.objects.filter(change=change)
    for approval in approvals.select_related("approver"):
        user = approval.approver
        if not user.can(Role.APPROVER) or (wrote(user, change) and not rules.allows_self_approval):
            approval.delete()
    return approvals.count() >= rules.approvers_needed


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
        if not has_its_approvers(change, rules):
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
