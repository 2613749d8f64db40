"""Scores the forecast of daily peaks: python -m tests.benchmarks.forecast_score [TRACE.parquet]

On a trace, it forecasts the peaks of total use from the days before each cut. The baseline is the same day last week,
with a normal 90% interval from the root mean square of its own errors before the cut. Without a trace, it scores the
trend and the run-out date on made-up growth.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from capacity.packing.forecast import DAYS_TO_CONFIRM_STEP
from capacity.packing.projection import NORMAL_95TH, project
from tests.benchmarks.sizing_peers import SLOT_SECONDS, SLOTS_PER_DAY
from tests.support.growth import days_until, forecast_of, noisy_peaks, true_days_left

RESOURCES = ("cpu_cores", "memory_bytes")
SEEDS, CAPACITY = 100, 140


def daily_peaks(trace):
    """Days count from the trace's first sample. A repeated row counts once."""
    slot = (pl.col("time") - pl.col("time").min()) // SLOT_SECONDS
    rows = pl.scan_parquet(trace).group_by("workload", "instance", slot=slot).agg(pl.max(*RESOURCES).cast(pl.Float64))
    totals = rows.group_by("slot").agg(pl.sum(*RESOURCES))
    return totals.group_by(day=pl.col("slot") // SLOTS_PER_DAY).agg(pl.max(*RESOURCES)).sort("day").collect()


def ours(past, count):
    return project(past, count, DAYS_TO_CONFIRM_STEP["used"])[:3]


def last_week(past, count):
    margin = NORMAL_95TH * np.sqrt(np.mean((past[7:] - past[:-7]) ** 2)) if len(past) > 7 else np.nan
    expected = past[-7:][:count]
    return expected, np.maximum(expected - margin, 0), expected + margin


def score(method, peaks, cuts):
    """Mean absolute error, coverage, and the interval score: the width, and 20 times any miss."""
    futures = [peaks[cut : cut + 7] for cut in cuts]
    expected, low, high = np.hstack([method(peaks[:cut], len(each)) for cut, each in zip(cuts, futures, strict=True)])
    actual = np.concatenate(futures)
    miss = np.maximum(low - actual, 0) + np.maximum(actual - high, 0)
    return abs(actual - expected).mean(), (miss == 0).mean(), (high - low + 20 * miss).mean()


def score_trace(trace, cuts):
    peaks = daily_peaks(trace)
    print("| Resource | Error | Covered | Covered by the baseline | Interval score |")
    for resource in RESOURCES:
        (error, covered, interval), baseline = (
            score(each, peaks[resource].to_numpy(), cuts) for each in (ours, last_week)
        )
        cells = f"{error / baseline[0]:.2f}x | {covered:.0%} | {baseline[1]:.0%} | {interval / baseline[2]:.2f}x"
        print(f"| {resource} | {cells} |")


def score_growth():
    print("| Days | Growth a day | Trend found | Given a date | Days left | Median error | Earliest is not late |")
    for count, growth in product((14, 28, 90), (0, 0.5, 1)):
        results = [forecast_of(noisy_peaks(seed, count, growth), CAPACITY) for seed in range(SEEDS)]
        found = np.mean([each.growth_per_day != 0 for each in results])
        expected, earliest = np.array(
            [(days_until(each.runs_out_on), days_until(each.runs_out_earliest)) for each in results]
        ).T
        row = f"| {count} | {growth}% | {found:.1%} | {np.isfinite(earliest).mean():.1%} |"
        if growth:
            left = true_days_left(growth, CAPACITY)
            row += f" {left} | {np.median(abs(expected - left)):.0f} | {(earliest <= left).mean():.0%} |"
        print(row)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path, nargs="?")
    parser.add_argument("--cuts", type=int, nargs="+", default=range(14, 24))
    arguments = parser.parse_args()
    if arguments.trace:
        score_trace(arguments.trace, arguments.cuts)
    else:
        score_growth()


if __name__ == "__main__":
    main()
