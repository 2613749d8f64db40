import numpy as np
import pytest

from tests.capacity.sizing.workloads import DAY, HOUR, Fleet, advice_for, applied, codes

THROTTLED = {"cpu_limit_cores": 0.5, "cpu_throttled_ratio": 0.8}


def raised(minutes_ago, cap, cpu):
    fleet = Fleet()
    after = {"cpu_throttled_ratio": 0, "cpu_peak_cores": cpu} | ({"cpu_limit_cores": cap} if cap else {})
    return (
        fleet.run(27 * DAY, minutes_ago, cpu=0.5, step=5, columns=THROTTLED),
        fleet.run(minutes_ago, cpu=cpu, step=5, columns=after),
    )


def daily_bursts(minutes):
    def bursting(during, otherwise):
        return lambda age, ago: np.where((ago + 12 * HOUR) % DAY < minutes, during, otherwise)

    columns = {"cpu_limit_cores": 4, "cpu_throttled_ratio": bursting(0.9, 0)}
    return Fleet().run(14 * DAY, cpu=bursting(4, 1), step=5, columns=columns)


@pytest.mark.parametrize("cap", [4, None])
def test_throttling_at_a_cap_that_was_lifted_is_over(cap):
    advice = advice_for(*raised(21 * DAY, cap, cpu=1))
    assert advice.cpu_cores == 1
    assert "throttled" not in codes(advice)


def test_a_cap_that_was_only_just_lifted_takes_back_no_raise():
    assert advice_for(*raised(10, 1, cpu=0.5)).cpu_cores == 0.9


def test_use_above_the_old_cap_is_not_inflated():
    assert advice_for(*raised(12 * HOUR, 4, cpu=1)).cpu_cores == 1


def test_a_cap_is_not_cut_back_toward_one_that_throttled():
    assert advice_for(*raised(20 * DAY, 4, cpu=0.3)).cpu_limit_cores == 0.75


def test_a_throttled_burst_raises_the_cap_and_not_the_reservation():
    advice = advice_for(daily_bursts(20))
    assert (advice.cpu_cores, advice.cpu_limit_cores) == (pytest.approx(1, abs=0.05), 6)
    assert "throttled" in codes(advice)


def test_throttling_that_reaches_the_policys_quantile_raises_the_reservation():
    assert advice_for(daily_bursts(3 * HOUR)).cpu_cores > 7
    assert advice_for(daily_bursts(20), policy="cautious").cpu_cores > 7


@pytest.mark.parametrize("minutes", [20, 3 * HOUR])
def test_applying_a_raise_gives_no_new_advice(minutes):
    usage = daily_bursts(minutes)
    ask = applied(advice_for(usage))
    assert applied(advice_for(usage, ask=ask)) == ask
