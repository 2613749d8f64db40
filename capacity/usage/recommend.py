"""Advice for every workload of a usage file."""

from dataclasses import replace
from typing import NamedTuple

from capacity.sizing.advice import Advice, Context
from capacity.sizing.advise import advise
from capacity.sizing.digest import digest_days
from capacity.sizing.replay import Replay, replay
from capacity.usage.checked_file import CheckedFile
from capacity.usage.parallel import map_range, usable_cores
from capacity.usage.workloads import WorkloadUsage, running_at

# Either is about half a second of work, which repays a fork.
_MANY_WORKLOADS, _MANY_ROWS = 200, 1_000_000


class Recommendation(NamedTuple):
    workload: str
    environment: str | None
    instances: int  # running when the file ends
    advice: Advice
    replay: Replay | None = None


def recommend(file: CheckedFile, context: Context, *, with_replay: bool = False) -> list[Recommendation]:
    is_large = len(file) >= _MANY_WORKLOADS or len(file.time) >= _MANY_ROWS
    processes = min(usable_cores(), len(file)) if is_large else 1
    return map_range(lambda index: _recommend(file.workload(index), context, with_replay), len(file), processes)


def _recommend(workload: WorkloadUsage, context: Context, with_replay: bool) -> Recommendation:
    name, environment, samples = workload
    digests = list(digest_days(samples).values())
    instances = running_at(samples, context.now)
    replayed = replay(digests, context) if with_replay else None
    advice = advise(digests, replace(context, is_running=instances > 0))
    return Recommendation(name, environment, instances, advice, replayed)
