import numpy as np
import pytest

from capacity.sizing.advice import Ask, Startup, Tuning
from capacity.sizing.policies import POLICIES
from capacity.units import MIB
from tests.capacity.sizing.workloads import DAY, HOUR, Fleet, advice_for, applied, codes, message, starting


def test_each_policy_is_roomier_than_the_next():
    usage = Fleet(0).run(8 * DAY, cpu=lambda age, ago: 1 + (age % 100) / 50)
    cautious, balanced, aggressive = (advice_for(usage, policy=name, oversubscription=True) for name in POLICIES)
    for name in ("cpu_cores", "memory_bytes", "memory_max_bytes"):
        assert getattr(cautious, name) > getattr(balanced, name) > getattr(aggressive, name)


@pytest.mark.parametrize("name", POLICIES)
def test_a_policys_window_decides_which_peaks_count(name):
    days = POLICIES[name].window_days

    def advice(mebibytes, days_ago):
        usage = Fleet().run(200 * DAY, memory=lambda age, ago: np.where(ago == days_ago * DAY, mebibytes, 500), step=60)
        return advice_for(usage, policy=name)

    assert advice(8000, days).memory_bytes > 8000 * MIB
    assert advice(8000, days + 2) == advice(500, days + 2)
    assert f"{days} days" in POLICIES[name].summary


def test_a_set_startup_length_decides_what_is_steady():
    def memory(age, ago):
        return np.where((age >= 20) & (age < 28), 3000, 500)

    usage = Fleet().runs(3 * HOUR, 3 * HOUR, days=8, memory=memory)
    learned, told = (advice_for(usage, oversubscription=True, tuning=Tuning(seconds)) for seconds in (None, 1800))
    assert (learned.startup, told.startup) == (None, Startup(1800, 0.3, 3000 * MIB))
    assert told.memory_bytes < 600 * MIB < learned.memory_bytes
    assert told.memory_max_bytes > 3000 * MIB


@pytest.mark.parametrize("seconds", [0, 30])
def test_too_short_a_startup_length_takes_no_peak_off_the_record(seconds):
    usage = Fleet().run(120 * DAY, memory=lambda age, ago: np.where(age < 15, 1000 + 200 * age, 500), step=5)
    assert advice_for(usage, tuning=Tuning(seconds)).memory_bytes > 3000 * MIB


def test_floors_hold_and_the_reason_gives_the_need():
    advice = advice_for(Fleet().run(8 * DAY), tuning=Tuning(cpu_floor_cores=1, memory_floor_bytes=1000 * MIB))
    assert (advice.cpu_cores, advice.memory_bytes) == (1, 1000 * MIB)
    assert "It needs 0.30 cores" in advice.reasons["cpu_cores"]


def test_a_ceiling_caps_a_reservation_and_the_reason_gives_the_need():
    advice = advice_for(Fleet().run(8 * DAY, cpu=2), tuning=Tuning(cpu_ceiling_cores=1.5))
    assert advice.cpu_cores == 1.5
    assert "It needs 2.00 cores" in advice.reasons["cpu_cores"]
    assert "above_ceiling" in codes(advice)


def test_a_ceiling_takes_a_limits_room_but_never_its_peak():
    usage = Fleet().run(8 * DAY, memory=starting(3, 4000, 1000))
    roomy, low = (
        advice_for(usage, oversubscription=True, tuning=Tuning(memory_ceiling_bytes=mebibytes * MIB))
        for mebibytes in (4500, 800)
    )
    assert roomy.memory_max_bytes == 4500 * MIB
    assert low.memory_bytes == 800 * MIB
    assert 4100 * MIB < low.memory_max_bytes < 4300 * MIB
    assert "passes the ceiling, since it must cover 4,000 MiB" in message(low, "above_ceiling")


def test_daily_kills_at_the_ceiling_give_one_proposal_and_blame_the_ceiling():
    for days in (1, 10):
        usage = Fleet().runs(DAY, DAY, days=days, memory=4096, ask=4096, killed=True)
        advice = advice_for(usage, tuning=Tuning(memory_ceiling_bytes=4096 * MIB))
        assert advice.memory_bytes == 4096 * MIB
        assert "ceiling of 4,096 MiB is too low" in message(advice, "above_ceiling")


@pytest.mark.parametrize("oversubscription", [False, True])
def test_nothing_is_advised_below_a_heap_and_its_overhead(oversubscription):
    usage = Fleet().run(14 * DAY, memory=900, ask=3072, step=5)
    advice = advice_for(usage, heap_bytes=2048 * MIB, oversubscription=oversubscription)
    assert 2400 * MIB < advice.memory_bytes <= applied(advice).memory_limit_bytes < 3072 * MIB
    assert "heap may grow to 2,048 MiB" in advice.reasons["memory_bytes"]


def test_a_shrink_with_the_heap_unknown_warns():
    assert "fixed heap" in advice_for(Fleet().run(8 * DAY, memory=900, ask=3072)).reasons["memory_bytes"]


def test_an_autoscaled_ask_is_not_cut_into_adding_a_replica_nor_raised_for_ever():
    fleet = Fleet()
    replicas = [fleet.run(8 * DAY, cpu=0.6, step=5) for _ in range(4)]
    advised = [advice_for(*replicas, ask=Ask(cores), scaling_target_ratio=0.7).cpu_cores for cores in (1, 0.8)]
    assert advised == [0.86, 0.8]
