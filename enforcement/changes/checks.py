"""What speaks against a limit. Checked when it is asked for, and again before each write."""

import time
from dataclasses import dataclass

import numpy as np

from capacity.fleet.models import Instance, Kind, Workload
from capacity.history.reading import use_between
from capacity.recommendations.models import Maturity, Recommendation
from capacity.units import DAY, format_bytes

PEAK_WINDOW_DAYS = 90


@dataclass(frozen=True)
class Concern:
    message: str
    blocks: bool = False
    overridable: bool = False  # in writing, by the person who asks


def why_unchangeable(workload: Workload) -> str | None:
    if workload.kind == Kind.IMPORTED:
        return f"No agent has seen {workload}: its history was imported."
    if workload.kind != Kind.CGROUP:
        return f"Only plain cgroups can be changed, and {workload} is a {workload.get_kind_display()}."
    if not workload.instance_count:
        return f"{workload} has no running instance."
    return None


def concerns(workload: Workload, limit_bytes: int) -> list[Concern]:
    instances = list(Instance.objects.running().filter(workload=workload).select_related("node"))
    found = _node_concerns(instances, limit_bytes)
    # Raising every instance's limit cannot kill, even where it is not enough.
    if any(each.memory_limit_bytes is None or limit_bytes < each.memory_limit_bytes for each in instances):
        found += _shrink_concerns(workload, instances, limit_bytes)
    return found


def obstacles(workload: Workload, limit_bytes: int, override: str) -> list[str]:
    return [
        concern.message
        for concern in concerns(workload, limit_bytes)
        if concern.blocks and not (concern.overridable and override)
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
    peak = _peak_on_record(workload, advice)
    held = max(instance.memory_used_bytes or 0 for instance in instances)
    limit = format_bytes(limit_bytes)
    found = []
    if limit_bytes <= max(held, peak):
        what = (
            f"the {format_bytes(held)} that it holds now"
            if limit_bytes <= held
            else f"its peak of {format_bytes(peak)}"
        )
        message = f"{limit} does not cover {what}, so it could be killed."
        found.append(Concern(message, blocks=True, overridable=True))
    elif advice and advice.hard_limit_bytes and limit_bytes < advice.hard_limit_bytes:
        found.append(Concern(f"{limit} is below the advised {format_bytes(advice.hard_limit_bytes)}."))
    if not advice or advice.maturity != Maturity.READY:
        found.append(Concern("It has under six days of history, so its highest use may be yet to come."))
    if advice and "startup_unseen" in advice.findings:
        found.append(Concern(advice.findings["startup_unseen"]))
    return found


def _peak_on_record(workload: Workload, advice: Recommendation | None) -> int:
    """Up to the last upload, which the advice may not have seen yet."""
    now = int(time.time())
    peaks = use_between(workload, now - PEAK_WINDOW_DAYS * DAY, now + DAY, DAY).column("memory_peak_bytes")
    startup = advice and advice.startup and advice.startup["memory_bytes"]
    return max(int(np.fmax.reduce(peaks, initial=0)), startup or 0)
