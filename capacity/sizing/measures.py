"""What a digest measures in each row, and how rows combine."""

import numpy as np

from capacity.sizing.samples import COLUMNS, Floats, Ints, Samples
from capacity.sizing.tables import BAND_AGES_SECONDS
from capacity.units import HOUR

THROTTLED_FROM_RATIO = 0.1  # nearly every capped task loses a few periods; that is not being held back
START_SEEN_WITHIN_SECONDS = 30

SUMS = {"seconds", "watched_seconds", "scraped_seconds", "throttled_seconds", "oom_kills"}
MINIMA = {"since", "floor_bytes"}
# Weighted by time and kept to this precision. Whatever is not named in these three is a maximum.
MEANS = {
    "cpu_cores": COLUMNS["cpu_cores"].step / 10,
    "cpu_pressure_ratio": COLUMNS["cpu_pressure_ratio"].step,
    "throttled_ratio": COLUMNS["cpu_throttled_ratio"].step,
    "memory_mean_bytes": COLUMNS["memory_mean_bytes"].step,
    "memory_pressure_ratio": COLUMNS["memory_pressure_ratio"].step,
}
_COPIED = (
    "cpu_cores",
    "cpu_limit_cores",
    "cpu_pressure_ratio",
    "memory_anon_bytes",
    "memory_cache_bytes",
    "memory_limit_bytes",
    "memory_pressure_ratio",
)


def measure_rows(samples: Samples, age_seconds: Floats) -> dict[str, Floats]:
    """A measure that no row can have is left out."""
    seconds = np.maximum(samples.seconds, 1).astype(np.float64)
    # One row, however long its interval, does not show what happened for more than an hour.
    shown_seconds = np.minimum(seconds, HOUR)
    start_window = np.clip(seconds, START_SEEN_WITHIN_SECONDS, BAND_AGES_SECONDS[-1] - 1)
    measures: dict[str, Floats | Ints | None] = {
        "seconds": seconds,
        "scraped_seconds": seconds * (samples.values["scraped"] > 0) if "scraped" in samples.values else None,
        "since": samples.time,
        "until": samples.time + shown_seconds,
        "age_until_seconds": age_seconds + shown_seconds,
        "saw_start": (age_seconds <= start_window).astype(np.int64),
        **{name: samples.values.get(name) for name in _COPIED},
        **_cpu_measures(samples, seconds),
        **_memory_measures(samples),
    }
    return {name: np.asarray(values, np.float64) for name, values in measures.items() if values is not None}


def _cpu_measures(samples: Samples, seconds: Floats) -> dict[str, Floats | None]:
    given = samples.values
    measures = {
        "cpu_high_cores": given.get("cpu_cores"),  # the busiest row, where the peak is the busiest second
        "cpu_peak_cores": _higher(given.get("cpu_peak_cores"), given.get("cpu_cores")),
    }
    if "cpu_peak_cores" in given:  # only an agent sees inside a row; scraped history misses short peaks
        measures["watched_seconds"] = np.where(np.isnan(given["cpu_peak_cores"]), 0, seconds)
    if "cpu_throttled_ratio" in given:
        throttled = given["cpu_throttled_ratio"] >= THROTTLED_FROM_RATIO
        measures["throttled_seconds"] = np.where(throttled, seconds, 0)
        measures["throttled_ratio"] = np.where(throttled, given["cpu_throttled_ratio"], np.nan)
        cap = _first_measured(samples.column("cpu_limit_cores"), measures["cpu_peak_cores"])
        measures["throttled_at_cores"] = np.where(throttled, cap, np.nan)
    return measures


def _memory_measures(samples: Samples) -> dict[str, Floats | None]:
    given = samples.values
    anonymous = given.get("memory_anon_bytes")
    working_set = _higher(given.get("memory_peak_bytes"), given.get("memory_mean_bytes"))
    peak = anonymous if working_set is None else _first_measured(working_set, anonymous)
    measures = {"memory_pressure_peak_ratio": given.get("memory_pressure_ratio")}
    if peak is not None:
        measures["memory_peak_bytes"] = peak
        measures["memory_mean_bytes"] = _first_measured(given.get("memory_mean_bytes", peak), peak)
        # Page cache grows without leaking, so a leak is looked for in anonymous memory where that is known.
        measures["floor_bytes"] = peak if anonymous is None else _first_measured(anonymous, peak)
    if "oom_kills" in given:
        measures["oom_kills"] = np.nan_to_num(given["oom_kills"])
        limit = samples.column("memory_limit_bytes")
        killed_at = limit if peak is None else np.fmax(limit, peak)
        measures["killed_at_bytes"] = np.where(given["oom_kills"] > 0, killed_at, np.nan)
    return measures


def _higher(one: Floats | None, other: Floats | None) -> Floats | None:
    if one is None or other is None:
        return other if one is None else one
    return np.fmax(one, other)


def _first_measured(preferred: Floats, fallback: Floats | None) -> Floats:
    return (
        preferred if fallback is None or fallback is preferred else np.where(np.isnan(preferred), fallback, preferred)
    )
