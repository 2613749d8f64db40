"""An entry of the queue as a person saw it, and what speaks against acting on it among others."""

from dataclasses import dataclass
from enum import StrEnum

from capacity.accounts.models import Role, User
from capacity.errors import UserError
from capacity.fleet.models import Workload
from enforcement.changes import deciding, lapsing, requesting
from enforcement.changes.models import Change, State
from enforcement.changes.numbers import Numbers
from enforcement.changes.proposals import RESOURCES, Proposal, part_of
from enforcement.changes.routes.base import Disruption
from enforcement.changes.rules import rules_of


class Action(StrEnum):
    REQUEST = "request"
    APPROVE = "approve"
    ACCEPT = "accept"  # request and approve
    REJECT = "reject"

    @property
    def role(self) -> Role:
        return Role.APPROVER if self in (Action.APPROVE, Action.ACCEPT) else Role.REQUESTER


@dataclass(frozen=True)
class Pick:
    """A change at a revision, or a workload's advice with its numbers."""

    change: int | None = None
    revision: int | None = None
    workload: int | None = None
    numbers: Numbers | None = None

    def __str__(self) -> str:
        return f"change {self.change}" if self.change else f"workload {self.workload}"


def pick_of(proposal: Proposal) -> dict[str, object]:
    if proposal.change:
        return {"change": proposal.change.pk, "revision": proposal.change.revision}
    return {"workload": proposal.workload.pk, "numbers": dict(proposal.numbers)}


def find(pick: Pick, only: str) -> Proposal:
    if change := Change.objects.select_related("workload__environment").filter(pk=pick.change or 0).first():
        lapsing.lapse(change)
        return Proposal.of(change)
    if workload := Workload.objects.select_related("environment").filter(pk=pick.workload or 0).first():
        return Proposal.advised(workload, only=only)
    raise UserError(f"There is no {pick}.")


def why_not_change(user: User, action: Action, pick: Pick, entry: Proposal, only: str) -> str | None:
    assert entry.change
    change = entry.change
    if change.state not in (lapsing.UNBEGUN_STATES if action == Action.REJECT else [State.PENDING]):
        return f"This change is {change.get_state_display().lower()}. {change.reason}".strip()
    if action == Action.REQUEST:
        return "It has been requested already."
    if pick.revision not in (None, change.revision):
        return "Its numbers have been edited since you saw them. Look at them again."
    if part_of(entry.numbers, only) != entry.numbers:
        return f"It changes more than {RESOURCES[only]}. Edit it to leave out the rest."
    if action == Action.REJECT:
        return None
    return _why_not_in_bulk(action, entry) or deciding.why_cannot_approve(
        user, change, [*entry.concerns], rules_of(entry.workload)
    )


def why_not_advice(action: Action, pick: Pick, entry: Proposal, only: str) -> str | None:
    if change := requesting.open_change(entry.workload):
        return f"Change {change.pk} to it is open."
    if pick.numbers is not None and part_of(pick.numbers, only) != entry.numbers:
        return "The advice has changed since you saw it. Look at it again."
    if action == Action.REJECT:
        return "Advice is dismissed as a whole, for CPU and memory alike." if only else None
    if action == Action.APPROVE:
        return "Nobody has asked for this advice. Accept it to request and approve it."
    if only and not entry.numbers:
        return f"No advice for its {RESOURCES[only]} can be accepted now."
    return entry.why_empty or _why_not_in_bulk(action, entry)


def _why_not_in_bulk(action: Action, entry: Proposal) -> str | None:
    if entry.obstacles:
        return f"Something blocks it, so it must be decided by itself. {entry.obstacles[0].message}"
    return deciding.NOT_IN_BULK if entry.disruption == Disruption.DOWNTIME and action != Action.REQUEST else None
