"""What a request or an undo would do, before it is made."""

from typing import NamedTuple

from capacity.errors import UserError
from capacity.fleet.models import Workload
from enforcement.changes import undoing
from enforcement.changes.concern import Concern
from enforcement.changes.models import Change
from enforcement.changes.numbers import Numbers
from enforcement.changes.presentation import Line
from enforcement.changes.proposals import Proposal
from enforcement.changes.requesting import proposed
from enforcement.changes.routes.base import Disruption


class UndoPreview(NamedTuple):
    obstacle: str | None
    lines: list[Line]
    disruption: Disruption
    concerns: list[Concern]


def drafted(
    workload: Workload, numbers: Numbers, route: str = "", *, only: str = "", startup_aware: bool = False
) -> Proposal:
    """With no numbers, of the advice."""
    advice = Proposal.advised(workload, route, only)
    if numbers and only:
        raise UserError("`only` chooses a part of the advice, so it cannot go with numbers of your own.")
    if not (numbers or advice.numbers or startup_aware):
        raise UserError(advice.why_empty)
    numbers = proposed(workload, advice.route, numbers or advice.numbers, startup_aware=startup_aware)
    return Proposal(workload, advice.route, numbers)


def undo_lines(change: Change) -> list[Line]:
    old, count, ask = undoing.old_numbers(change), change.workload.instance_count, Proposal.of(change).ask
    return [Line(name, [change.numbers[name]], value, count, ask) for name, value in old.items()]


def undo_preview(change: Change) -> UndoPreview:
    """It may call Nomad."""
    obstacle = undoing.why_cannot_undo(change)
    concerns = [] if obstacle else undoing.undo_concerns(change)
    return UndoPreview(obstacle, undo_lines(change), Proposal.of(change).disruption, concerns)
