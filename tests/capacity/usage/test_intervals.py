import numpy as np
import pytest

from capacity.units import DAY, HOUR
from capacity.usage.intervals import infer_seconds


def seconds(*steps_by_run):
    times = [np.cumsum([0, *steps], dtype=np.int64) for steps in steps_by_run]
    run = np.repeat(np.arange(len(times)), [len(time) for time in times])
    return infer_seconds(run, np.concatenate(times)).tolist()


@pytest.mark.parametrize(
    "steps",
    [
        [60] * 9,
        [5] * 120 + [60] * 10,
        [5] * 10 + [60] * 120,
        [60] * 10 + [5] * 120,
        [58, 63, 60, 75, 44, 61, 60],
        [300] * 6 + [1, 299] + [300] * 6,
        [6 * HOUR] * 8,
    ],
)
def test_without_gaps_a_row_lasts_until_the_next(steps):
    assert seconds(steps) == [*steps, steps[-1]]


@pytest.mark.parametrize(
    "steps",
    [
        [60] * 5 + [120] + [60] * 5,
        [DAY] + [60] * 5,
        [60] * 5 + [DAY],
        [60] * 9 + [HOUR, HOUR, HOUR] + [60] * 9,
        [60] * 20 + [DAY] * 10 + [60] * 20,
        [60, HOUR - 60] * 12 + [60],
    ],
)
def test_a_gap_stays_a_gap(steps):
    assert set(seconds(steps)) == {60}


def test_a_gap_in_a_fast_stretch_stays_a_gap():
    assert seconds([5] * 6 + [50] + [5] * 6 + [60] * 50)[:13] == [5] * 13


def test_each_run_has_its_own_rhythm():
    assert seconds([60] * 20, [300] * 3) == [60] * 21 + [300] * 4


def test_short_runs_borrow_the_workloads_rhythm():
    assert seconds([300] * 5, [], [DAY]) == [300] * 9


def test_a_few_rows_do_not_make_days_of_history():
    assert seconds([]) == [60]
    assert seconds([7 * DAY]) == [HOUR, HOUR]
    assert set(seconds([7 * DAY] * 5)) == {DAY}
