"""What speaks against a limit. Checked when it is asked for, and again before each write."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass

from capacity.fleet.models import Instance, Kind, Workload
from capacity.history.reading import use_between
from capacity.history.rollup import STORED_STEP_SECONDS
from capacity.recommendations.models import Maturity, Recommendation
from capacity.sizing.memory import PEAK_MARGIN
from capacity.sizing.record import WINDOW_DAYS
from capacity.sizing.tables import highest
from capacity.units import DAY, format_bytes, format_limit
from enforcement.changes.models import Change


@dataclass(frozen=True)
class Concern:
    message: str
    blocks: bool = False
    overridable: bool = False  # in writing, by the person who asks
    needed_bytes: int = 0  # what the limit fails to cover


def why_unchangeable(workload: Workload) -> str | None:
    if workload.kind == Kind.IMPORTED:
        return f"No agent has seen {workload}: its history was imported."
    if workload.kind != Kind.CGROUP:
        return f"Only plain cgroups can be changed, and {workload} is a {workload.get_kind_display()}."
    if not workload.instance_count:
        return f"{workload} has no running instance."
    return None


def current_limits(workload: Workload) -> list[int | None]:
    """Those that its running instances have, lowest first. `None` is no limit."""
    limits = Instance.objects.running().filter(workload=workload).values_list("memory_limit_bytes", flat=True)
    return sorted(set(limits), key=lambda limit: math.inf if limit is None else limit)


def lowers_any(limits: Iterable[int | None], limit_bytes: int) -> bool:
    return any(limit is None or limit_bytes < limit for limit in limits)


def concerns(workload: Workload, limit_bytes: int) -> list[Concern]:
    instances = list(Instance.objects.running().filter(workload=workload).select_related("node"))
    found, limits = _node_concerns(instances, limit_bytes), current_limits(workload)
    if len(limits) > 1:
        now = ", ".join(map(format_limit, limits))
        found.append(Concern(f"Its instances differ ({now}). All of them get {format_bytes(limit_bytes)}."))
    # Raising every instance's limit cannot kill, even where it is not enough.
    if lowers_any(limits, limit_bytes):
        found += _shrink_concerns(workload, instances, limit_bytes)
    return found


def obstacles(change: Change) -> list[str]:
    """An override answers the risk that its author saw, and no greater one."""
    answered_bytes = (change.overridden_bytes or 0) * PEAK_MARGIN
    return [
        concern.message
        for concern in concerns(change.workload, change.memory_max_bytes)
        if concern.blocks and not (concern.overridable and concern.needed_bytes <= answered_bytes)
    ]


def _node_concerns(instances: list[Instance], limit_bytes: int) -> list[Concern]:
    nodes = sorted({instance.node for instance in instances}, key=str)
    faults = {
        "not reporting": [node for node in nodes if not node.is_reporting],
        "only observing (the agent was started without --enforce)": [node for node in nodes if not node.enforcing],
        f"smaller than {format_bytes(limit_bytes)}": [node for node in nodes if (node.memory_bytes or 0) < limit_bytes],
    }
    return [
        Concern(f"{', '.join(map(str, faulty))} {'is' if len(faulty) == 1 else 'are'} {fault}.", blocks=True)
        for fault, faulty in faults.items()
        if faulty
    ]


def _shrink_concerns(workload: Workload, instances: list[Instance], limit_bytes: int) -> list[Concern]:
    advice = Recommendation.objects.filter(workload=workload).first()
    advised = advice.hard_limit_bytes if advice else None
    held = max(instance.memory_used_bytes or 0 for instance in instances)
    needed, what = max([(held, "the {} that it holds now"), *_needs_on_record(workload, advice)])
    limit = format_bytes(limit_bytes)
    found = []
    if limit_bytes < needed * PEAK_MARGIN:
        message = f"{limit} leaves no room above {what.format(format_bytes(needed))}, so it could be killed."
        found.append(Concern(message, blocks=True, overridable=True, needed_bytes=needed))
    elif advised and limit_bytes < advised:
        found.append(Concern(f"{limit} is below the advised {format_bytes(advised)}."))
    if not advice or not advised or advice.maturity != Maturity.READY:
        found.append(Concern("Its memory has under six days of history, so its highest use may be yet to come."))
    if advice and "startup_unseen" in advice.findings:
        found.append(Concern(advice.findings["startup_unseen"]))
    return found


def _needs_on_record(workload: Workload, advice: Recommendation | None) -> list[tuple[int, str]]:
    """Up to the last upload, which the advice may not have seen yet."""
    now = int(time.time())
    use = use_between(workload, now - WINDOW_DAYS * DAY, now + DAY, STORED_STEP_SECONDS)
    startup = advice and advice.startup and advice.startup["memory_bytes"]
    return [
        (int(highest(use.column("memory_peak_bytes"))), "its peak of {}"),
        (int(highest(use.column("memory_limit_bytes")[use.column("oom_kills") > 0])), "the {} at which it was killed"),
        (startup or 0, "the {} that it takes to start"),
    ]
