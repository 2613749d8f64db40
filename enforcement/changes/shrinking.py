"""What history says against a lower memory limit."""

from collections.abc import Iterator

from capacity.fleet.models import Instance, Workload
from capacity.history.reading import use_between
from capacity.history.rollup import STORED_STEP_SECONDS
from capacity.recommendations.advising import present_context, present_digests
from capacity.sizing.advice import Advice, Context
from capacity.sizing.advise import advise
from capacity.sizing.memory import PEAK_MARGIN
from capacity.sizing.policies import POLICIES
from capacity.sizing.tables import highest
from capacity.units import DAY, format_bytes
from enforcement.changes.concern import Concern

# They come within a minute, and tell whether its start was seen.
UNMEASURED = Concern("Nothing has been measured yet. The rollout waits for its first samples.")


def shrink_concerns(workload: Workload, limit_bytes: int) -> list[Concern]:
    digests, context = present_digests(workload), present_context(workload)
    advice = advise(digests, context)
    advised = advice.hard_limit_bytes
    instances = Instance.objects.running().filter(workload=workload).select_related("node")
    held = max((instance.memory_used_bytes or 0 for instance in instances), default=0)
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
        (context.heap_bytes or 0, "its heap of {}"),
    ]
