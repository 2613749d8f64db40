"""Samples of many instances as one line per column, at a coarser step. Peaks are kept as they are."""

import numpy as np

from capacity.sizing.samples import COLUMNS, Column, Floats, Ints, Run, Samples
from capacity.units import MINUTE

STORED_STEP_SECONDS = 5 * MINUTE

CHART_COLUMNS = COLUMNS | {
    "starts": Column(1, "sum", np.inf),
    # The longest interval behind a point. Points further apart than this have a gap between them.
    "span_seconds": Column(1, "max", np.inf),
}


def roll_up(samples: Samples, step_seconds: int) -> Samples:
    """Of raw samples, or of an earlier roll-up. `seconds` adds up over instances, and weighs the means."""
    values = samples.values if "starts" in samples.values else _chart_values(samples)
    bucket = samples.time // step_seconds
    order = np.argsort(bucket, kind="stable")
    first = np.flatnonzero(np.diff(bucket[order], prepend=-1))
    seconds = samples.seconds[order]
    return Samples(
        [Run("")],
        np.zeros(len(first), np.int64),
        bucket[order[first]] * step_seconds,
        np.add.reduceat(seconds, first),
        {name: _combine(column[order], seconds, first, CHART_COLUMNS[name]) for name, column in values.items()},
    )


def _chart_values(samples: Samples) -> dict[str, Floats]:
    values = samples.values | {"starts": _starts(samples), "span_seconds": samples.seconds.astype(np.float64)}
    # Files have one figure per row, which is then both its mean and its peak.
    if "cpu_cores" in values:
        values["cpu_peak_cores"] = np.fmax(samples.column("cpu_peak_cores"), values["cpu_cores"])
    if "memory_peak_bytes" in values:
        mean = samples.column("memory_mean_bytes")
        values["memory_mean_bytes"] = np.where(np.isnan(mean), values["memory_peak_bytes"], mean)
    return values


def _starts(samples: Samples) -> Floats:
    """1 on the first row of each run that started just then."""
    first = np.flatnonzero(np.diff(samples.run, prepend=-1))
    started_at = np.array([run.started_at for run in samples.runs], np.float64)[samples.run[first]]
    starts = np.zeros(len(samples))
    starts[first] = samples.time[first] - started_at <= np.maximum(samples.seconds[first], MINUTE)
    return starts


def _combine(values: Floats, seconds: Ints, first: Ints, column: Column) -> Floats:
    if column.combine == "max":
        return np.fmax.reduceat(values, first)
    measured = ~np.isnan(values)
    weights = measured * seconds if column.combine == "mean" else measured
    total = np.add.reduceat(np.where(measured, values, 0) * weights, first)
    weight = np.add.reduceat(weights, first, dtype=np.float64)
    weight[weight == 0] = np.nan
    combined: Floats = total / weight if column.combine == "mean" else total * np.sign(weight)
    return combined
