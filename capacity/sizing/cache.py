"""Page cache. The kernel drops it before it kills, so it needs no room and raises no ask, unless the task stalls."""

from typing import NamedTuple

import numpy as np

from capacity.sizing.advice import Finding
from capacity.sizing.samples import Floats
from capacity.sizing.steady import CYCLE_DAYS, Steady
from capacity.sizing.tables import Table, highest
from capacity.units import MIB, format_bytes

# Less than this may be code and kernel memory, which no task can do without.
CACHE_SHARE, CACHE_BYTES = 0.2, 32 * MIB
STALLED_RATIO = 0.1  # of one row's time spent waiting for memory


class Cache(NamedTuple):
    steady_peak_bytes: float
    steady_held_bytes: float  # without the cache
    held_peak_bytes: float  # the same, over all that is on record

    def finding(self) -> Finding:
        return Finding(
            "page_cache",
            f"Its steady use peaks at {format_bytes(self.steady_peak_bytes)}, but at only "
            f"{format_bytes(self.steady_held_bytes)} without page cache. "
            "The limit covers the cache, and the reservation does not.",
        )


def find_cache(steady: Steady) -> Cache | None:
    record = steady.record
    if not highest(record.slices["memory_anon_bytes"]):
        return None
    held_bytes = highest(_held(record.slices)[steady.slices])
    if not held_bytes or steady.memory_peak_bytes - held_bytes < max(
        CACHE_SHARE * steady.memory_peak_bytes, CACHE_BYTES
    ):
        return None
    return Cache(steady.memory_peak_bytes, held_bytes, highest(_held(record.slices_from(record.first_peak_day))))


def _held(slices: Table) -> Floats:
    """Where anonymous memory is unmeasured, none of the use is taken for cache."""
    anonymous, peak = slices["memory_anon_bytes"], slices["memory_peak_bytes"]
    return np.where(np.isnan(anonymous), peak, np.fmax(anonymous, peak - slices["memory_cache_bytes"]))


def find_pressure(steady: Steady) -> Finding | None:
    ratio = highest(steady.record.slices["memory_pressure_peak_ratio"][steady.days_ago <= CYCLE_DAYS])
    if ratio < STALLED_RATIO:
        return None
    return Finding(
        "memory_pressure",
        f"In its last week it spent up to {ratio:.0%} of the time waiting for memory, so its memory is not lowered.",
    )
