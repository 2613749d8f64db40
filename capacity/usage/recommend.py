"""Advice for every workload of a usage file."""

from typing import NamedTuple

from capacity.sizing.advice import Advice, Context
from capacity.sizing.advise import advise
from capacity.sizing.digest import digest_days
from capacity.sizing.replay import Replay, replay
from capacity.usage.workloads import Usage, WorkloadUsage, running_at


class Recommendation(NamedTuple):
    workload: str
    environment: str | None
    instances: int  # running when the file ends
    advice: Advice
    replay: Replay | None = None


def recommend(usage: Usage, context: Context, *, with_replay: bool = False) -> list[Recommendation]:
    return [_recommend(workload, context, with_replay) for workload in usage]


def _recommend(workload: WorkloadUsage, context: Context, with_replay: bool) -> Recommendation:
    name, environment, samples = workload
    digests = list(digest_days(samples).values())
    replayed = replay(digests, context) if with_replay else None
    return Recommendation(name, environment, running_at(samples, context.now), advise(digests, context), replayed)
