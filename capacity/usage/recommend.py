"""Advice for every workload of a usage file."""

from typing import NamedTuple

import numpy as np

from capacity.sizing.advice import Advice, Context
from capacity.sizing.advise import advise
from capacity.sizing.digest import digest_days
from capacity.sizing.samples import Samples
from capacity.units import HOUR
from capacity.usage.workloads import Usage

_GONE_AFTER_SECONDS = HOUR


class Recommendation(NamedTuple):
    workload: str
    environment: str | None
    instances: int  # running when the file ends
    advice: Advice


def recommend(usage: Usage, context: Context) -> list[Recommendation]:
    return [
        Recommendation(
            name, environment, _running(samples, context.now), advise(list(digest_days(samples).values()), context)
        )
        for name, environment, samples in usage
    ]


def _running(samples: Samples, now: int) -> int:
    last = np.searchsorted(samples.run, np.arange(len(samples.runs)), side="right") - 1
    ends = samples.time[last] + samples.seconds[last]
    if now - ends.max() > _GONE_AFTER_SECONDS:
        return 0
    return int((ends > samples.time[last].max()).sum())
