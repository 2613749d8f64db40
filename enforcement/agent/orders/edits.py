"""Writes edits through their managers, forward or back, and never lets a manager lower a limit unguarded."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from enforcement.agent.orders.amounts import MEMORY, NAMES
from enforcement.agent.orders.checks import check_shrink
from enforcement.agent.orders.decision import is_shrink
from enforcement.agent.orders.managers.base import Manager, RefusedError, Settings
from enforcement.agent.orders.managers.cgroup import CgroupFiles, Place
from enforcement.agent.orders.managers.choice import open_files, reopen
from enforcement.agent.orders.managers.docker import Daemon
from enforcement.agent.orders.records import Edit
from enforcement.agent.source import GoneError

ENDED = "The task has ended."


def plan(change: int, workload: str, field: str, amount: float, manager: Manager, place: Place, now: Settings) -> Edit:
    new = manager.plan(field, amount, now)
    if not new.keys() <= now.keys():
        raise RefusedError(f"This cgroup has no {NAMES[field]}, since its controller is not turned on.")
    return Edit(change, workload, field, manager.kind, manager.name, place, {name: now[name] for name in new}, new)


def by_manager(edits: Sequence[Edit]) -> list[list[Edit]]:
    """That of the memory limit comes first, since a write through another may assert the limit too."""
    groups: dict[str, list[Edit]] = {}
    for edit in sorted(edits, key=lambda each: each.field != MEMORY):
        groups.setdefault(edit.name, []).append(edit)
    return list(groups.values())


@contextmanager
def opened(edit: Edit, docker: Daemon) -> Iterator[tuple[Manager, CgroupFiles | None]]:
    """Its manager, and the cgroup that this now governs if the task is running."""
    with ExitStack() as stack:
        if edit.manager == "cgroup":
            own = stack.enter_context(open_files(edit.place))
            yield own, own
            return
        kernel = None
        if place := edit.place.now():
            with suppress(GoneError):
                kernel = stack.enter_context(open_files(place))
        yield reopen(edit.manager, edit.name, docker), kernel


def write(manager: Manager, kernel: CgroupFiles | None, settings: Settings, current: Settings) -> None:
    if kernel is None or manager is kernel:
        manager.write(settings)
        return
    before: Settings = {}
    with suppress(GoneError):  # a task that has ended cannot be hurt
        before = kernel.read()
        # The manager's own write would kill. After this one it has nothing left to lower.
        if (limit := manager.limit_bytes(current | settings)) and is_shrink(limit, kernel.limit_bytes(before)):
            kernel.write(kernel.plan(MEMORY, limit, before))
    manager.write(settings)
    with suppress(GoneError):
        restore_bystanders(kernel, before)


def restore_bystanders(kernel: CgroupFiles, before: Settings) -> None:
    now = kernel.read()
    kernel.write({name: before[name] for name in kernel.bystanders if before.get(name) and name in now})


def is_in_force(edit: Edit, docker: Daemon) -> bool:
    with opened(edit, docker) as (manager, _):
        return edit.new.items() <= manager.read().items()


def put_back(edits: Sequence[Edit], docker: Daemon) -> list[Edit]:
    """For the edits of one manager. Returns those that it leaves, because someone else has set another value since."""
    with suppress(GoneError), opened(edits[0], docker) as (manager, kernel):
        current, left = manager.read(), []
        settings: Settings = {}
        for edit in edits:
            name = next(iter(edit.new))
            if current.get(name) not in (edit.new[name], edit.old[name]):
                left.append(edit)
                continue
            settings |= {name: old for name, old in edit.old.items() if current.get(name) == edit.new[name]}
        if not settings.items() <= current.items():
            if kernel:
                with suppress(GoneError):
                    check_shrink(kernel, manager.limit_bytes(current | settings))
            write(manager, kernel, settings, current)
            if not settings.items() <= manager.read().items():
                raise OSError(0, "The old values do not read back")
        return left
    return []


def reason_for(error: Exception) -> str:
    if isinstance(error, GoneError):
        return ENDED
    return f"{error.strerror}." if isinstance(error, OSError) else str(error)
