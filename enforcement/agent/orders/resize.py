"""One order from check to read-back."""

import time
from contextlib import suppress
from functools import partial

from capacity.protocol import Limits, Order, Outcome
from enforcement.agent import footprint
from enforcement.agent.cgroups.base import Cgroup
from enforcement.agent.clock import boot_id
from enforcement.agent.orders import decision
from enforcement.agent.orders.controls import MAX_THROTTLE_SECONDS, Controls, RefusedError, open_controls, whole_pages
from enforcement.agent.orders.journal import Entry, Journal
from enforcement.agent.source import GoneError

WATCH_SECONDS = 1.0
MAX_CHANGE_SECONDS = WATCH_SECONDS + MAX_THROTTLE_SECONDS + 1
ENDED = "The task has ended."


def resize(order: Order, cgroup: Cgroup, members: set[int], node_memory_bytes: int, journal: Journal) -> Outcome:
    """Raises RefusedError, GoneError or OSError only while nothing has been written."""
    folder = cgroup.folders["primary"]
    with open_controls(folder, cgroup.inode) as controls:
        _check(controls, cgroup, whole_pages(order.values.memory_max_bytes or 0), node_memory_bytes)
        if members.isdisjoint(cgroup.members()):
            raise GoneError
        entry = Entry(order, None, boot_id(), folder, cgroup.inode, controls.values())
        try:
            journal.begin(entry)
        except OSError as error:
            raise RefusedError(f"The agent cannot save the old values: {error.strerror}.") from error
        try:
            note = controls.set_limit(whole_pages(order.values.memory_max_bytes or 0), entry.old_values)
        except RefusedError as error:
            return _conclude(controls, entry, str(error), is_refusal=True)
        except GoneError:
            note = ENDED
        except OSError as error:
            note = f"The kernel did not take the write: {error.strerror}."
        return _conclude(controls, entry, note)


def recover(entry: Entry) -> Outcome:
    """Cleans up after an agent that stopped during a change, without carrying that change any further."""
    interrupted = "The agent was stopped during the change."
    if entry.boot == boot_id():
        with suppress(GoneError, RefusedError), open_controls(entry.folder, entry.inode) as controls:
            return _conclude(controls, entry, interrupted)
    return Outcome(entry.order.id, "failed", f"{interrupted} {ENDED}")


def _held_bytes(controls: Controls, cgroup: Cgroup) -> int:
    """What a process held before it was moved here is charged elsewhere, but only until it is replaced."""
    return controls.held_bytes(footprint.bounds_bytes(cgroup.members())[1])


def _check(controls: Controls, cgroup: Cgroup, limit: int, node_memory_bytes: int) -> None:
    current = controls.limit_bytes()
    is_shrink = decision.is_shrink(limit, current)
    held = _held_bytes(controls, cgroup) if is_shrink else 0
    refusal = partial(decision.refusal, limit, current_limit_bytes=current, node_memory_bytes=node_memory_bytes)
    reason = refusal(held_bytes=held)
    if not reason and is_shrink:
        # A growing task passes any single look, and is killed moments after the write.
        time.sleep(WATCH_SECONDS)
        later = _held_bytes(controls, cgroup)
        reason = refusal(held_bytes=later, growth_bytes_per_second=(later - held) / WATCH_SECONDS)
    if not reason and controls.limit_bytes() != current:
        reason = "Something else changed the limit at the same moment."
    if reason:
        raise RefusedError(reason)


def _conclude(controls: Controls, entry: Entry, reason: str, is_refusal: bool = False) -> Outcome:
    """What the kernel reads back decides the result."""
    order, before = entry.order, controls.old_limit_bytes(entry.old_values)
    limit = None
    try:
        limit = controls.limit_bytes()
        controls.tidy(entry.old_values)
    except GoneError:
        return Outcome(order.id, "failed", ENDED)
    except OSError as error:
        return Outcome(
            order.id,
            "failed",
            f"Cannot restore {entry.old_values}: {error.strerror}.",
            Limits(memory_limit_bytes=before),
            Limits(memory_limit_bytes=limit),
        )
    if limit == whole_pages(order.values.memory_max_bytes or 0):
        return Outcome(order.id, "applied", reason, Limits(memory_limit_bytes=before), Limits(memory_limit_bytes=limit))
    if is_refusal:
        return Outcome(order.id, "refused", reason, Limits(memory_limit_bytes=before), Limits(memory_limit_bytes=limit))
    return Outcome(
        order.id,
        "failed",
        reason or "The kernel reads back another limit.",
        Limits(memory_limit_bytes=before),
        Limits(memory_limit_bytes=limit),
    )
