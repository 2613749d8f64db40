"""Puts back all that this node wrote for a change."""

import logging
from collections.abc import Sequence

from capacity.protocol import Outcome
from enforcement.agent.orders import boost, edits
from enforcement.agent.orders.amounts import MEMORY, NAMES
from enforcement.agent.orders.managers.base import RefusedError
from enforcement.agent.orders.node import Node
from enforcement.agent.orders.records import Edit, Undoing

log = logging.getLogger(__name__)


def begin(node: Node, change: int, harm: str = "") -> Undoing:
    """From here on the change is over on this node, whatever comes of putting its values back."""
    records, undoing = node.records, Undoing(change, harm)
    if change not in records.undone:
        records.undone.append(change)
    records.claims = [claim for claim in records.claims if claim.change != change]
    records.undoing.append(undoing)
    node.journal.try_to_save()
    return undoing


def carry_out(node: Node, undoing: Undoing, undo_id: int = 0) -> Outcome:
    written = _hand_over(node, undoing.change)
    places = [edit.place.folders for edit in written]
    boost.settle(node, lambda edit: edit.change == undoing.change or edit.place.folders in places)
    notes, errors = [], []
    for group in edits.by_manager(written):
        try:
            notes += _put_back(node, group)
        except (RefusedError, OSError) as error:
            errors.append(error)
    outcome = Outcome(undo_id, "applied", " ".join([*map(edits.reason_for, errors), *notes]))
    if errors:
        is_untouched = all(isinstance(each, RefusedError) for each in errors) and written == _of(node, undoing.change)
        outcome.result = "refused" if is_untouched else "failed"
    workloads = {edit.workload for edit in written}
    for instance in [each for each in node.sampler.instances() if each.workload in workloads]:
        outcome.before = instance.limits
        node.sampler.reread_limits(instance.key)
        outcome.after = instance.limits
    _conclude(node, undoing, outcome)
    return outcome


def _of(node: Node, change: int) -> list[Edit]:
    return [edit for edit in node.records.edits if edit.change == change]


def _hand_over(node: Node, change: int) -> list[Edit]:
    """A value that a later change has replaced stays. An undo of that one then goes back to before both."""
    known = node.records.edits
    for edit in _of(node, change):
        index = known.index(edit)
        if later := next((each for each in known[index + 1 :] if each.subject == edit.subject), None):
            if all(later.old.get(name, value) == value for name, value in edit.new.items()):
                later.old, later.new = later.old | edit.old, later.new | (edit.new | later.new)
            del known[index]
    return _of(node, change)


def _put_back(node: Node, group: Sequence[Edit]) -> list[str]:
    try:
        left = edits.put_back(group, node.docker)
    except RefusedError:
        # A limit that cannot come down again must not keep the task from getting its CPU back.
        if len(group) > 1 and group[0].field == MEMORY:
            _put_back(node, group[1:])
        raise
    node.records.edits = [edit for edit in node.records.edits if edit not in group]
    return [f"The {NAMES[edit.field]} of {edit.workload} stays, since someone else has set it." for edit in left]


def _conclude(node: Node, undoing: Undoing, outcome: Outcome) -> None:
    """The agent keeps trying what it has decided by itself. The server decides about its own."""
    is_done = outcome.result == "applied"
    if undoing.harm and (is_done or not undoing.has_failed):
        node.outbox.add(undoing.change, "undone" if is_done else "undo_failed", f"{undoing.harm} {outcome.reason}")
    elif not undoing.harm:
        log.info("Undo of change %d: %s. %s", undoing.change, outcome.result, outcome.reason)
    undoing.has_failed = not is_done
    if is_done or not undoing.harm:
        node.records.undoing.remove(undoing)
    node.journal.try_to_save()
