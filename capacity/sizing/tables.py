"""The tables inside a digest. They are stored: any change here needs a new `digest.FORMAT_VERSION`.

A column means the same in every table (`measures.py` defines them). NaN is unmeasured.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from capacity.sizing.samples import COLUMNS, Floats, Ints

Table = NDArray[np.void]
Mask = NDArray[np.bool_]

# Where each age band begins. Each is about a third of its own age wide, so short and long starts are equally sharp.
_BAND_AGES_MINUTES = (1, 1.5, 2, 3, 4, 5, 7, 10, 15, 20, 30, 40, 50, 60, 90, 120, 180, 240)
BAND_AGES_SECONDS = np.array([0, 5, 10, 15, 20, 30, 45, *(round(60 * minutes) for minutes in _BAND_AGES_MINUTES)])
GROWN_BAND = len(BAND_AGES_SECONDS) - 1
UNKNOWN_AGE_BAND = GROWN_BAND + 1
UNKNOWN_VERSION = 0
UNKNOWN_START = -1

BUCKETS_PER_DOUBLING = 24
BUCKET_RATIO = 2 ** (1 / BUCKETS_PER_DOUBLING)  # each is 2.9% wide
FLOORS_PER_RUN = 4


class Histogram(IntEnum):
    CPU = 0
    MEMORY = 1
    ANONYMOUS_MEMORY = 2

    @property
    def column(self) -> str:
        """The column that holds the exact top of this histogram."""
        return ("cpu_high_cores", "memory_peak_bytes", "memory_anon_bytes")[self]

    @property
    def smallest(self) -> float:
        return _SMALLEST[self]

    def buckets(self, values: Floats) -> Ints:
        buckets: Ints = np.ceil(BUCKETS_PER_DOUBLING * np.log2(np.maximum(values / self.smallest, 1))).astype(np.int64)
        return buckets

    def upper_edge(self, bucket: int) -> float:
        return float(self.smallest * 2 ** (bucket / BUCKETS_PER_DOUBLING))


_SMALLEST = [COLUMNS[name].step for name in ("cpu_cores", "memory_peak_bytes", "memory_anon_bytes")]

# All use, by version and age band.
SLICE = np.dtype(
    [
        ("version", "<u4"),
        ("band", "u1"),
        ("since", "<i8"),
        ("until", "<i8"),
        ("seconds", "<f4"),
        ("watched_seconds", "<f4"),
        ("scraped_seconds", "<f4"),
        ("cpu_cores", "<f4"),
        ("cpu_high_cores", "<f8"),
        ("cpu_peak_cores", "<f8"),
        ("cpu_limit_cores", "<f4"),
        ("cpu_pressure_ratio", "<f4"),
        ("throttled_seconds", "<f4"),
        ("throttled_ratio", "<f4"),
        ("throttled_at_cores", "<f4"),
        ("memory_mean_bytes", "<f4"),
        ("memory_peak_bytes", "<f8"),
        ("memory_anon_bytes", "<f8"),
        ("memory_cache_bytes", "<f8"),
        ("memory_limit_bytes", "<f8"),
        ("memory_pressure_ratio", "<f4"),
        ("memory_pressure_peak_ratio", "<f4"),
    ]
)

# How long each slice spent at each level. `slice` counts within the digest.
CELL = np.dtype([("slice", "u1"), ("histogram", "u1"), ("bucket", "<u2"), ("seconds", "<f4")])

# All use, by hour of the clock.
HOUR_ROW = np.dtype(
    [
        ("since", "<i8"),
        ("until", "<i8"),
        ("seconds", "<f4"),
        ("saw_start", "?"),
        ("cpu_cores", "<f4"),
        ("cpu_peak_cores", "<f4"),
        ("memory_mean_bytes", "<f4"),
        ("memory_peak_bytes", "<f8"),
        ("oom_kills", "<f4"),
        ("killed_at_bytes", "<f8"),
    ]
)

# The day's most telling runs. The floors are the least memory held in each quarter of the run's part of the day.
RUN = np.dtype(
    [
        ("run", "<u4"),
        ("version", "<u4"),
        ("started_at", "<i8"),
        ("since", "<i8"),
        ("until", "<i8"),
        ("cpu_cores", "<f4"),
        ("memory_mean_bytes", "<f4"),
        ("memory_peak_bytes", "<f8"),
        ("memory_limit_bytes", "<f8"),
        ("lifetime_peak_bytes", "<f8"),
        ("oom_kills", "<f4"),
        ("floors_bytes", "<f4", (FLOORS_PER_RUN,)),
    ]
)

# The day's most telling starts, by age band. A start near midnight goes on in the next digest.
START_POINT = np.dtype(
    [
        ("run", "<u4"),
        ("version", "<u4"),
        ("started_at", "<i8"),
        ("band", "u1"),
        ("saw_start", "?"),
        ("age_until_seconds", "<f4"),
        ("cpu_cores", "<f4"),
        ("cpu_high_cores", "<f4"),
        ("memory_peak_bytes", "<f8"),
    ]
)


def highest(values: NDArray[np.generic]) -> float:
    """The highest measured value, or 0 where there is none."""
    return float(np.fmax.reduce(values, initial=0))
