import msgspec
import numpy as np
import pytest

from tests.support.growth import days_until, forecast_of, noisy_peaks, true_days_left, true_peaks

SEEDS = range(20)
NEXT_WEEK = np.arange(7)


def test_growth_is_found_with_its_weekly_cycle_and_the_date_on_which_it_runs_out():
    results = [forecast_of(noisy_peaks(seed, 42, growth=1)) for seed in SEEDS]
    left = true_days_left(1, 140)
    assert [each.growth_per_day for each in results] == pytest.approx([1] * len(SEEDS), abs=0.15)
    assert all(abs(days_until(each.runs_out_on) - left) <= 7 for each in results)
    assert all(0 < days_until(each.runs_out_earliest) <= left for each in results)
    assert np.mean([abs(each.expected[:7] - true_peaks(NEXT_WEEK, 1)) for each in results]) < 1.5
    assert results[0].summary.startswith("Growing by ")
    assert results[0].runs_out_on in results[0].summary
    assert results[0].runs_out_on in msgspec.json.decode(msgspec.json.encode(results[0]))["days"]


@pytest.mark.parametrize(("count", "flukes"), [(14, 1), (28, 0)])
def test_a_flat_fleet_is_not_told_that_it_will_run_out(count, flukes):
    """Of two weeks, the second is now and then higher on every day by chance."""
    results = [forecast_of(noisy_peaks(seed, count)) for seed in SEEDS]
    assert sum(any((each.growth_per_day, each.runs_out_on, each.runs_out_earliest)) for each in results) <= flukes
    actual = true_peaks(NEXT_WEEK) + np.random.default_rng(0).normal(0, 3, (len(SEEDS), 7))
    low, high = np.array([(each.low[:7], each.high[:7]) for each in results]).transpose(1, 0, 2)
    assert ((low <= actual) & (actual <= high)).mean() >= 0.85
    assert (high - low).mean() < 25


@pytest.mark.parametrize("days_since", [4, 14, 22])
def test_a_step_is_followed_and_is_no_trend(days_since):
    results = [forecast_of(noisy_peaks(seed, 28) + 25 * (np.arange(-28, 0) >= -days_since)) for seed in range(8)]
    assert [each.runs_out_on for each in results] == [None] * 8
    assert [np.mean(each.expected) for each in results] == pytest.approx([125] * 8, abs=5)


def test_growth_that_began_lately_is_found():
    result = forecast_of(noisy_peaks(0, 90) + np.maximum(np.arange(-90, 0) + 21, 0))
    assert result.growth_per_day == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("day", [3, 15, 27])
def test_one_freak_day_is_neither_a_trend_nor_a_cycle(day):
    result = forecast_of(noisy_peaks(0, 28) + 400 * (np.arange(28) == day))
    assert (result.growth_per_day, result.runs_out_on) == (0, None)


def test_missing_days_are_not_zero_and_keep_the_weekdays_in_place():
    peaks = noisy_peaks(0, 42, noise=1)
    peaks[[0, 1, 9, 20, 21, 22, 23, 40, 41]] = np.nan
    result = forecast_of(peaks)
    assert result.expected[:7] == pytest.approx(true_peaks(NEXT_WEEK), abs=2)
    assert (len(result.past), result.past[-1], result.past_days[-1]) == (40, None, "2027-02-28")


@pytest.mark.parametrize("level", [0, 64, 140])
def test_a_constant_stays_as_it_is_even_when_it_fills_the_fleet(level):
    result = forecast_of([level] * 28, measure="asked")
    assert result.low + result.high == pytest.approx([level] * 56)
    assert result.summary == "No clear trend. Not expected to run out in the next 28 days."


@pytest.mark.parametrize(("peaks", "so_far"), [([100] * 19 + [150], 0), ([100] * 20, 150)])
def test_a_raised_ask_counts_at_once(peaks, so_far):
    result = forecast_of(peaks, measure="asked", so_far_today=so_far)
    assert result.expected == pytest.approx([150] * 28)
    assert days_until(result.runs_out_on) == 0


def test_a_quiet_part_of_today_changes_nothing():
    assert forecast_of(noisy_peaks(0, 14), so_far_today=5) == forecast_of(noisy_peaks(0, 14))


def test_falling_use_ends_at_zero():
    result = forecast_of(np.linspace(100, 10, 20), capacity=None)
    assert (min(result.low), result.expected[-1], result.runs_out_on) == (0, 0, None)


@pytest.mark.parametrize("peaks", [[], [np.nan] * 30, [100] * 11, [100] * 20 + [np.nan] * 8])
def test_too_little_history_gives_no_numbers(peaks):
    result = forecast_of(peaks)
    assert result.summary.startswith("Too little")
    assert (result.days, result.expected, result.growth_per_day, result.runs_out_on) == ([], [], None, None)
