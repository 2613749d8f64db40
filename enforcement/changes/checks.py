"""What speaks against a limit. Checked when it is asked for, and again before each write."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from capacity.fleet.models import Instance, Kind, Workload
from capacity.history.reading import use_between
from capacity.history.rollup import STORED_STEP_SECONDS
from capacity.recommendations.advising import present_context, present_digests
from capacity.sizing.advice import Advice, Context
from capacity.sizing.advise import advise
from capacity.sizing.memory import PEAK_MARGIN
from capacity.sizing.policies import POLICIES
from capacity.sizing.tables import highest
from capacity.units import DAY, format_bytes, format_limit
from enforcement.changes.models import Change


@dataclass(frozen=True)
class Concern:
    message: str
    blocks: bool = False
    overridable: bool = False  # in writing, by the person who asks
    bars_approval: bool = False  # the others may pass before the rollout, which looks again
    needed_bytes: int = 0  # what the limit fails to cover


# They come within a minute, and tell whether its start was seen.
UNMEASURED = Concern("Nothing has been measured yet. The rollout waits for its first samples.")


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


def concerns_of(change: Change) -> list[Concern]:
    return concerns(change.workload, change.memory_max_bytes)


def obstacles(change: Change, found: Iterable[Concern]) -> list[Concern]:
    """An override answers the risk that its author saw, and no greater one."""
    answered_bytes = -1 if change.overridden_bytes is None else change.overridden_bytes * PEAK_MARGIN
    return [
        concern
        for concern in found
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
    digests, context = present_digests(workload), present_context(workload)
    advice = advise(digests, context)
    advised = advice.hard_limit_bytes
    held = max(instance.memory_used_bytes or 0 for instance in instances)
    needed, what = max([(held, "the {} that it holds now"), *_needs_on_record(workload, context, advice)])
    lifetime_peak = advice.unseen_start_bytes  # it includes page cache, so it gets no margin
    limit = format_bytes(limit_bytes)
    found = []
    if limit_bytes < needed * PEAK_MARGIN:
        message = f"{limit} leaves no room above {what.format(format_bytes(needed))}, so it could be killed."
        found.append(Concern(message, blocks=True, overridable=True, needed_bytes=needed))
    elif limit_bytes < lifetime_peak:
        message = f"{limit} is below the {format_bytes(lifetime_peak)} that its unseen start may have taken."
        found.append(Concern(message, blocks=True, overridable=True, needed_bytes=lifetime_peak))
    elif advised and limit_bytes < advised:
        found.append(Concern(f"{limit} is below the advised {format_bytes(advised)}."))
    if not digests:
        found.append(UNMEASURED)
    return [*found, *_ignorance(advice, is_advised_or_less=limit_bytes <= (advised or 0))]


def _ignorance(advice: Advice, *, is_advised_or_less: bool) -> Iterator[Concern]:
    if advice.maturity == "provisional" and is_advised_or_less:
        yield _bar("The advice is provisional, and a shrink that far needs six days of history.")
    elif advice.maturity != "ready" or not advice.memory_bytes:
        yield Concern("Its memory has under six days of history, so its highest use may be yet to come.")
    for finding in advice.findings:
        if finding.code == "startup_unseen":
            yield _bar(finding.message) if advice.startup_unbounded else Concern(finding.message)


def _bar(message: str) -> Concern:
    return Concern(message, blocks=True, overridable=True, bars_approval=True)


def _needs_on_record(workload: Workload, context: Context, advice: Advice) -> list[tuple[int, str]]:
    now, window_days = context.now, POLICIES[context.policy].window_days
    use = use_between(workload, now - window_days * DAY, now + DAY, STORED_STEP_SECONDS)
    return [
        (int(highest(use.column("memory_peak_bytes"))), "its peak of {}"),
        (int(highest(use.column("memory_limit_bytes")[use.column("oom_kills") > 0])), "the {} at which it was killed"),
        ((advice.startup and advice.startup.memory_bytes) or 0, "the {} that it takes to start"),
    ]
