"""A runtime that sizes its heap or cache from its limit fills any limit, so a higher one only costs more."""

from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from capacity.sizing.advice import Finding
from capacity.sizing.kills import SUCCESSIVE_LIMITS
from capacity.sizing.settling import TOLERANCE
from capacity.sizing.steady import Steady
from capacity.units import format_bytes

LEAST_SHARE = 0.6  # of the limit
# Real growth that each raise only caught up with would sweep through more than this between two raises.
SHARE_SPREAD = 0.05


class Following(NamedTuple):
    share: float
    limits_bytes: list[float]  # oldest first

    def finding(self) -> Finding:
        limits = ", ".join(map(format_bytes, self.limits_bytes))
        return Finding(
            "follows_limit",
            f"Its use settled at {self.share:.0%} of each of its limits ({limits}), so it sizes itself from its limit. "
            "The limit is not raised again, and a new one takes effect only with a restart.",
        )


def find_following(steady: Steady) -> Following | None:
    limits = steady.daily("memory_limit_bytes")
    if len(set(limits.tolist())) < SUCCESSIVE_LIMITS or not limits[-1] > 0:
        return None
    known = limits > 0
    days = zip(limits[known].tolist(), (steady.daily("memory_peak_bytes")[known] / limits[known]).tolist(), strict=True)
    stretches = [(limit, [share for _, share in own]) for limit, own in groupby(days, lambda day: day[0])]
    stretches = stretches[-SUCCESSIVE_LIMITS:]
    latest = [limit for limit, _ in stretches]
    # A limit's first day also holds use under the one before.
    shares = np.array([share for _, own in stretches for share in own[1:] or own])
    raised = sum(after >= (1 + TOLERANCE) * before for before, after in pairwise(latest)) == SUCCESSIVE_LIMITS - 1
    if raised and shares.min() >= LEAST_SHARE and shares.max() - shares.min() <= SHARE_SPREAD:
        return Following(float(shares.mean()), latest)
    return None
