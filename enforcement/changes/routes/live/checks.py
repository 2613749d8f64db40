"""What the nodes say against a live change."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from capacity.errors import UserError
from capacity.fleet.models import Instance, Node
from capacity.protocol import ORDER_FORMAT
from capacity.units import format_bytes
from enforcement.changes.concern import Concern
from enforcement.changes.numbers import NAMES, Current, Numbers, in_words, is_same, size_of
from enforcement.changes.routes.live.instances import held_by

LEAST_CAP_CORES = 0.01  # the kernel's shortest quota, over its usual period


def check_together(numbers: Numbers, current: Current) -> None:
    limit = numbers.get("memory_max_bytes") or size_of(
        "memory_max_bytes", next(iter(current["memory_max_bytes"]), None)
    )
    if max(numbers.get("memory_protected_bytes", 0), numbers.get("startup_memory_protected_bytes", 0)) > limit:
        raise UserError(f"Memory protection cannot lie above the limit of {format_bytes(limit)}.")
    if min(numbers.get("cpu_limit_cores", 1), numbers.get("startup_cpu_limit_cores", 1)) < LEAST_CAP_CORES:
        raise UserError(f"A CPU cap must be at least {LEAST_CAP_CORES} cores.")
    boosted = [name for name in numbers if NAMES[name].resource == "startup"]
    if boosted and (len(boosted) == 1 or "startup_seconds" not in boosted):
        raise UserError("A startup boost needs startup_seconds, and a number that it raises.")


def node_concerns(instances: Sequence[Instance], numbers: Numbers) -> Iterator[Concern]:
    nodes, limit = sorted({instance.node for instance in instances}, key=str), numbers.get("memory_max_bytes", 0)
    too_small = [node for node in nodes if (node.memory_bytes or 0) < limit]
    faults = {
        "not reporting": [node for node in nodes if not node.is_reporting],
        "only observing (the agent was started without --enforce)": [node for node in nodes if not node.enforcing],
        "running an agent of another release, which could not take the change back": [
            node for node in nodes if node.order_format != ORDER_FORMAT
        ],
        f"smaller than {format_bytes(limit)}": too_small,
    }
    for fault, faulty in faults.items():
        if faulty:
            yield Concern(f"{', '.join(map(str, faulty))} {'is' if len(faulty) == 1 else 'are'} {fault}.", blocks=True)
    if not too_small:
        yield from headroom_concerns(instances, limit)


def headroom_concerns(instances: Sequence[Instance], limit_bytes: float) -> Iterator[Concern]:
    growth: Counter[Node] = Counter()
    for instance in instances:
        growth[instance.node] += int(max(limit_bytes - (instance.memory_limit_bytes or math.inf), 0))
    for node, more in growth.items():
        free = max((node.memory_bytes or 0) - (node.memory_used_bytes or 0), 0)
        if more > free:
            yield Concern(f"It grows by {format_bytes(more)} on {node}, which has {format_bytes(free)} free.", True)


def differences(instances: Sequence[Instance], numbers: Numbers) -> Iterator[Concern]:
    for name, values in held_by(instances).items():
        if name in numbers and len(values) > 1:
            now = ", ".join(in_words(name, value) for value in values)
            wanted = f"{NAMES[name].label}: {in_words(name, numbers[name])}"
            yield Concern(f"Its instances differ ({now}). All of them get the same. {wanted}.")


def why_moved(numbers: Numbers, before: Current, instances: Sequence[Instance]) -> str | None:
    for name, values in held_by(instances).items():
        for value in values if name in numbers else []:
            if not any(is_same(name, value, known) for known in [*before[name], numbers[name]]):
                return f"Since this was requested, an instance has moved. {NAMES[name].label}: {in_words(name, value)}."
    return None
