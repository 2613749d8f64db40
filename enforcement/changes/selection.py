"""Acting on many entries of the queue at once. Each stands or falls alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from capacity.accounts import audit
from capacity.accounts.models import Role, User
from capacity.errors import UserError
from capacity.recommendations.models import WorkloadSettings
from capacity.recommendations.tuning import configure_workload
from enforcement.changes import deciding, picking, requesting
from enforcement.changes.models import State
from enforcement.changes.picking import Action, Pick
from enforcement.changes.proposals import Proposal, WeighedConcern
from enforcement.changes.rules import rules_of

MOST_PICKS = 100
DISMISSED_DAYS = 30


@dataclass
class Result:
    ok: bool
    message: str
    entry: Proposal | None = None
    concerns: Sequence[WeighedConcern] = ()


@dataclass(frozen=True)
class Selection:
    user: User
    action: Action
    items: Sequence[Pick]
    as_approver: bool
    only: str = ""
    reason: str = ""  # for a request, its note
    days: int = DISMISSED_DAYS

    def preview(self) -> list[Result]:
        return [self._look_at(pick) for pick in self.items]

    def carry_out(self) -> list[Result]:
        if self.action == Action.REJECT and not self.reason.strip():
            raise UserError("Say why it is rejected.")
        if self.action != Action.REJECT and any(pick.workload and pick.numbers is None for pick in self.items):
            raise UserError("Advice is accepted with the numbers that you saw. The queue and a preview give them.")
        return [self._act_on(pick) for pick in self.items]

    def _look_at(self, pick: Pick) -> Result:
        try:
            entry = picking.find(pick, self.only)
        except UserError as error:
            return Result(False, str(error))
        if entry.change:
            obstacle = picking.why_not_change(self.user, self.action, pick, entry, self.only)
        else:
            obstacle = picking.why_not_advice(self.action, pick, entry, self.only)
        if self.action == Action.REJECT:
            obstacle = obstacle or self._why_not_theirs(entry)
        concerns = [] if self.action == Action.REJECT else entry.concerns
        return Result(not obstacle, obstacle or self._forecast(entry), entry, concerns)

    def _why_not_theirs(self, entry: Proposal) -> str | None:
        if self.as_approver or (entry.change and entry.change.requester == self.user):
            return None
        return f"Without the {Role.APPROVER} role, you can only withdraw your own requests."

    def _forecast(self, entry: Proposal) -> str:
        if self.action == Action.REJECT:
            return "It will be rejected." if entry.change else "The advice will be dismissed."
        if self.action == Action.REQUEST:
            return "It will be requested, and wait for approval."
        rules, setter = rules_of(entry.workload), WorkloadSettings.of(entry.workload).bound_setter(entry.numbers)
        if not entry.change and setter == self.user and not rules.allows_self_approval:
            return "It will be requested. Your floor or ceiling shaped the advice, so another person must approve it."
        if 1 + (entry.change.approvals.count() if entry.change else 0) < rules.approvers_needed:
            return "It will get your approval, and wait for a second."
        return "It will be approved."

    def _act_on(self, pick: Pick) -> Result:
        result = self._look_at(pick)
        if result.ok and (entry := result.entry):
            was_advice = not entry.change
            try:
                result.message = self._reject(entry) if self.action == Action.REJECT else self._accept(pick, entry)
            except UserError as error:
                half = "Requested, but not approved. " if was_advice and entry.change else ""
                result.ok, result.message = False, f"{half}{error}"
        return result

    def _accept(self, pick: Pick, entry: Proposal) -> str:
        change = entry.change = entry.change or requesting.request_change(
            self.user, entry.workload, entry.route, entry.numbers, note=self.reason
        )
        if self.action == Action.REQUEST:
            return "Requested."
        deciding.approve(self.user, change, pick.revision, in_bulk=True)
        return "It has your approval, and waits for a second." if change.state == State.PENDING else "Approved."

    def _reject(self, entry: Proposal) -> str:
        if entry.change:
            deciding.reject(self.user, entry.change, self.reason, as_approver=self.as_approver)
            return "Rejected."
        now = timezone.now()
        until = max(now + timedelta(days=self.days), WorkloadSettings.of(entry.workload).snoozed_until or now)
        with transaction.atomic():
            configure_workload(self.user, entry.workload, {"snoozed_until": until})
            facts = {**entry.numbers, "reason": self.reason.strip(), "until": f"{until:%Y-%m-%d}"}
            audit.record(self.user, "advice.dismissed", entry.workload, **facts)
        return f"Dismissed until {until:%Y-%m-%d}."
