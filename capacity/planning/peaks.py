"""Daily peaks from the daily totals, without the days on which they would be too low for lack of measurements."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capacity.planning.charts import STEPS_PER_DAY
from capacity.planning.daily import DailyTotal
from capacity.planning.day_sums import TOTALS, DaySums
from capacity.planning.totalling import KEPT_DAYS
from capacity.sizing.samples import Floats, Ints

ASKED = [row for row, (_, measure) in enumerate(TOTALS) if measure == "asked"]
WHOLE_DAY_SHARE = 0.8  # of the steps of a usual day
REPORTING_SHARE = 0.95  # of the nodes


class Totals(NamedTuple):
    """Of one environment, by day and then as `TOTALS`."""

    by_step: Floats  # 0 where nothing ran
    is_known: NDArray[np.bool_]
    measured_share: float  # of the asked memory, on the last day that tells


def daily_peaks(environments: Sequence[Totals]) -> Floats:
    """The peak of their sum. A day is NaN if it is unknown for an environment that has had that total before."""
    total = sum((each.by_step for each in environments), np.zeros((KEPT_DAYS, len(TOTALS), STEPS_PER_DAY)))
    known = np.array([each.is_known for each in environments], bool).reshape(-1, KEPT_DAYS, len(TOTALS))
    is_missing = ~known & np.logical_or.accumulate(known, axis=1)
    return np.where(known.any(axis=0) & ~is_missing.any(axis=0), total.max(axis=2), np.nan)


def totals_of(rows: Sequence[DailyTotal], first_day: int, present_nodes: Collection[int]) -> Totals:
    steps = np.full((KEPT_DAYS, len(TOTALS), STEPS_PER_DAY), np.nan)
    noted = np.full((KEPT_DAYS, len(TOTALS)), np.nan)
    nodes: list[dict[int, int]] = [{} for _ in range(KEPT_DAYS)]
    for row in rows:
        day = row.day - first_day
        noted[day, ASKED] = np.array([row.cpu_asked_cores, row.memory_asked_bytes], float)
        if row.blob:
            sums = DaySums.from_bytes(row.blob)
            steps[day], nodes[day] = sums.totals, sums.steps_by_node
    expected, reported = _node_counts(nodes, present_nodes)
    step_counts = np.count_nonzero(~np.isnan(steps), axis=2)
    # While its nodes report, a step with no samples is idle.
    is_whole = _is_whole(step_counts) | ((reported[:, None] > 0) & (step_counts.cumsum(axis=0) > 0))
    steps = np.where(is_whole[:, :, None], np.nan_to_num(steps), 0)
    # What the inventory showed beyond the samples counts all day.
    unsampled = np.fmax(noted - steps.max(axis=2), 0)
    is_known = (is_whole | (noted > 0)) & (reported >= REPORTING_SHARE * expected)[:, None]
    shares = (1 - unsampled / np.where(is_known & is_whole & (noted > 0), noted, np.nan))[:, ASKED[-1]]
    return Totals(steps + unsampled[:, :, None], is_known, float([1, *shares[~np.isnan(shares)]][-1]))


def _is_whole(step_counts: NDArray[np.intp]) -> NDArray[np.bool_]:
    """By day, against each column's own usual day, since some machines are off every night."""
    usual = np.ma.median(np.ma.masked_equal(step_counts, 0), axis=0).filled(1)  # type: ignore[no-untyped-call]
    is_whole: NDArray[np.bool_] = step_counts >= WHOLE_DAY_SHARE * usual
    return is_whole


def _node_counts(days: list[dict[int, int]], present: Collection[int]) -> tuple[Ints, Ints]:
    """How many were expected on each day, and how many of those reported.

    A node is expected after its first day, and before its last unless it is still there.
    """
    ids = list({pk for day in days for pk in day})
    if not ids:
        return np.zeros(len(days), np.int64), np.zeros(len(days), np.int64)
    counts = np.array([[day.get(pk, 0) for pk in ids] for day in days])
    earlier = np.cumsum(counts, axis=0) - counts
    later = counts.sum(axis=0) - earlier - counts
    expected = (earlier > 0) & ((later > 0) | np.isin(ids, list(present)))
    return expected.sum(axis=1), (expected & _is_whole(counts)).sum(axis=1)
