"""Advice for every workload of a usage file."""

from typing import NamedTuple

from capacity.sizing.advice import Advice, Context
from capacity.sizing.advise import advise
from capacity.sizing.digest import digest_days
from capacity.usage.workloads import Usage, running_at


class Recommendation(NamedTuple):
    workload: str
    environment: str | None
    instances: int  # running when the file ends
    advice: Advice


def recommend(usage: Usage, context: Context) -> list[Recommendation]:
    return [
        Recommendation(
            name, environment, running_at(samples, context.now), advise(list(digest_days(samples).values()), context)
        )
        for name, environment, samples in usage
    ]
