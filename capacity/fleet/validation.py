"""Bounds on what a node says, beyond its types."""

from capacity.errors import UserError
from capacity.protocol import MAX_NAME_LENGTH, Limits, Status, Task
from capacity.sizing.samples import MAX_BYTES, MAX_CORES

MAX_TIME = 2**33
MAX_TEXT_LENGTH = 4096


def check_name(what: str, text: str) -> None:
    if not 0 < len(text) <= MAX_NAME_LENGTH or "\0" in text:
        raise UserError(f"{what} must have 1 to {MAX_NAME_LENGTH} characters and no NUL, not {text[:40]!r}")


def check_text(what: str, text: str | None) -> None:
    if text and (len(text) > MAX_TEXT_LENGTH or "\0" in text):
        raise UserError(f"{what} must have at most {MAX_TEXT_LENGTH} characters and no NUL")


def check_amount(what: str, amount: float | None, ceiling: float) -> None:
    if amount is not None and not 0 <= amount <= ceiling:
        raise UserError(f"{what} must lie between 0 and {ceiling}, not {amount}")


def check_task(task: Task) -> None:
    check_name("an instance's key", task.key)
    check_name("a workload's name", task.workload)
    if task.version:
        check_name("a version", task.version)
    check_amount("started_at", task.started_at, MAX_TIME)
    check_limits(task.limits)
    if task.nomad:
        check_name("an allocation's id", task.nomad.allocation)
        check_name("a Nomad task's name", task.nomad.name)


def check_limits(limits: Limits) -> None:
    check_amount("cpu_limit_cores", limits.cpu_limit_cores, MAX_CORES)
    check_amount("cpu_weight", limits.cpu_weight, 10_000)
    check_amount("memory_limit_bytes", limits.memory_limit_bytes, MAX_BYTES)
    check_amount("memory_protected_bytes", limits.memory_protected_bytes, MAX_BYTES)
    check_text("a cpuset", limits.cpuset)


def check_status(status: Status) -> None:
    for cores in (status.cpu_cores, status.cpu_used_cores, *(each.cpu_cores for each in status.running)):
        check_amount("a number of cores", cores, MAX_CORES)
    for size in (status.memory_bytes, status.memory_used_bytes, *(each.memory_bytes for each in status.running)):
        check_amount("a number of bytes", size, MAX_BYTES)
    check_amount("dropped_batches", status.dropped_batches, 2**62)
    check_amount("order_format", status.order_format, 1000)
    check_name("agent_version", status.agent_version or "unknown")
    for label, value in status.labels.items():
        check_name("a label", label)
        check_name(f"the label {label}", value or "empty")
    for running in status.running:
        check_task(running.task)
    for outcome in status.outcomes:
        check_amount("an order's id", outcome.order, 2**62)
        check_text("a reason", outcome.reason)
        for limits in filter(None, (outcome.before, outcome.after)):
            check_limits(limits)
    for event in status.events:
        check_name("an event's key", event.key)
        check_amount("a change's key", event.change, 2**62)
        check_text("a reason", event.reason)
