"""What stands behind one workload's advice. Computed when it is looked at, from the digests."""

from dataclasses import dataclass, replace

from capacity.fleet.models import Workload
from capacity.recommendations.advising import present_context, stored_digests
from capacity.recommendations.models import WorkloadSettings
from capacity.sizing.advice import Advice
from capacity.sizing.advise import advise
from capacity.sizing.overlay import StartCurve, start_curves
from capacity.sizing.replay import Replay, replay
from capacity.usage.output.hcl import resources_block


@dataclass(frozen=True)
class Explanation:
    starts: list[StartCurve]
    replay: Replay | None = None
    resources_block: str | None = None
    # What it would reserve with oversubscription on, where that is off and would reserve less.
    oversubscribed_memory_bytes: int | None = None


def explain(workload: Workload) -> Explanation:
    digests = stored_digests(workload)
    starts = start_curves(digests)
    if not digests or WorkloadSettings.of(workload).excluded:
        return Explanation(starts)
    context = present_context(workload)
    advice = advise(digests, context)
    split = advise(digests, replace(context, oversubscription=True)).memory_bytes
    has_numbers = advice.cpu_cores is not None or advice.memory_bytes is not None
    return Explanation(
        starts,
        replay(digests, context),
        _resources_block(workload, advice) if has_numbers else None,
        split if split and advice.memory_bytes and split < advice.memory_bytes else None,
    )


def _resources_block(workload: Workload, advice: Advice) -> str:
    if not hasattr(workload, "job_task"):
        return resources_block(workload.name, advice, workload.environment.mhz_per_core)
    task = workload.job_task
    return resources_block(workload.name, advice, task.mhz_per_core, whole_cores=task.cores > 0)
