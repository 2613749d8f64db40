import numpy as np
import pytest

from capacity.sizing.advice import Startup, Tuning
from capacity.units import MIB
from tests.capacity.sizing.workloads import DAY, HOUR, NOW, Fleet, advice_for, codes, starting

SECOND = 1 / 60


def test_a_ten_second_spike_is_seen_in_one_young_instance():
    young = Fleet().run(40 * SECOND, step=5 * SECOND, cpu=0.01, memory=starting(9 * SECOND, 200, 30))
    advice = advice_for(young)
    assert advice.startup == Startup(10, 0.01, 200 * MIB)
    assert (advice.maturity, advice.memory_bytes) == ("waiting", None)
    assert not advice.startup_unbounded


def test_a_spike_that_has_not_settled_is_not_yet_a_startup():
    assert advice_for(Fleet().run(4, memory=starting(3, 2000, 500))).startup is None


def test_a_start_that_waits_before_it_spikes_is_learned_whole():
    def memory(age, ago):
        return np.where((age >= 1.5) & (age < 4), 2000, 300)

    assert advice_for(Fleet().run(HOUR, memory=memory, step=5 * SECOND)).startup.seconds == 240


def test_a_later_burst_is_no_startup():
    def memory(age, ago):
        return np.where((age >= 20) & (age < 25), 2000, 300)

    assert advice_for(Fleet().run(DAY, memory=memory)).startup is None


def test_a_start_across_midnight_is_one_start():
    assert advice_for(Fleet().run(DAY + 2, memory=starting(5, 2000, 500))).startup == Startup(300, 0.3, 2000 * MIB)


def test_a_start_under_way_does_not_unlearn_the_startup():
    fleet, shape = Fleet(), starting(15, 3000, 500)
    old = fleet.run(8 * DAY, 12, memory=shape, version="1")
    advice = advice_for(old, fleet.run(12, memory=shape, version="2"), oversubscription=True)
    assert advice.startup.seconds == 900
    assert advice.memory_bytes < 600 * MIB


def test_a_release_that_adds_a_spike_is_learned_from_its_first_start():
    fleet = Fleet()
    flat = [fleet.run(day * DAY, (day - 1) * DAY + 30, version="1") for day in range(1, 9)]
    advice = advice_for(*flat, fleet.run(30, memory=starting(5, 3000, 500), version="2"), oversubscription=True)
    assert advice.startup.seconds == 300
    assert advice.memory_bytes < 600 * MIB


def test_a_young_release_that_needs_more_is_no_startup():
    fleet = Fleet()
    old, new = fleet.run(8 * DAY, 30, version="1"), fleet.run(30, memory=2000, version="2")
    advice = advice_for(old, new, oversubscription=True)
    assert advice.startup is None
    assert advice.memory_bytes >= 2000 * MIB
    assert "version 2" in advice.reasons["memory_bytes"]


def test_the_heavy_half_of_a_batch_job_is_its_work():
    advice = advice_for(Fleet().runs(HOUR, 4, days=8, memory=starting(2, 900, 100)), oversubscription=True)
    assert advice.memory_bytes >= 900 * MIB


def test_an_unfinished_start_does_not_replace_an_old_one():
    fleet = Fleet()
    old = fleet.run(120 * DAY, 1, memory=starting(5, 3000, 500), step=5)
    assert advice_for(old, fleet.run(1, memory=100)).memory_bytes >= 3000 * MIB


@pytest.mark.parametrize("started_at", [None, 1_700_000_000])
def test_the_kernels_peak_floors_the_limit_where_no_start_was_seen(started_at):
    advice = advice_for(Fleet().run(8 * DAY, started_at=started_at, lifetime_peak_bytes=3000 * MIB))
    assert "startup_unseen" in codes(advice)
    assert 3000 * MIB <= advice.memory_bytes <= 3100 * MIB


def test_a_page_cache_that_filled_the_limit_does_not_raise_it():
    advice = advice_for(Fleet().run(8 * DAY, ask=1000, started_at=None, lifetime_peak_bytes=1000 * MIB))
    assert advice.memory_bytes == 1000 * MIB


def test_the_kernels_peak_is_ignored_once_a_start_was_seen():
    advice = advice_for(Fleet().run(8 * DAY, lifetime_peak_bytes=3000 * MIB))
    assert "startup_unseen" not in codes(advice)
    assert advice.memory_bytes < 700 * MIB


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("minutes", "step"),
    [(0.2 * SECOND, 5 * SECOND), (0.2 * SECOND, 1), (0.5, 0.25), (3, 5), (12, 1), (31, 1), (55, 5), (70, 1), (115, 5)],
)
def test_a_start_of_any_length_is_learned(minutes, step, seed):
    usage = Fleet(seed).runs(DAY + 97, DAY + 97, days=4, memory=starting(minutes, 3000, 500), step=step)
    advice = advice_for(usage, oversubscription=True)
    assert minutes <= advice.startup.seconds / 60 <= max(1.5 * minutes, step)
    assert advice.memory_bytes < advice.startup.memory_bytes / 5
    assert advice.memory_max_bytes > advice.startup.memory_bytes


@pytest.mark.parametrize("minutes", [2, 10, 30])
def test_a_start_that_climbs_to_its_peak_and_then_lets_go_is_learned(minutes):
    def memory(age, ago):
        return np.where(age < minutes, 100 + 3900 * age / minutes, 1500)

    assert advice_for(Fleet(0).run(DAY, memory=memory, step=5 * SECOND)).startup.seconds == 60 * minutes


@pytest.mark.parametrize(
    "shape",
    [
        *({"memory": lambda age, ago, took=took: np.minimum(200 + 1800 * age / took, 2000)} for took in (10, 100, 600)),
        *({"memory": lambda age, ago, every=every: 100 + 900 * (age % every) / every} for every in (7, 45, 70, 110)),
        {"cpu": lambda age, ago: 1 - 0.7 * np.sin(2 * np.pi * age / DAY)},
    ],
)
def test_slow_ramps_sawtooths_and_daily_cycles_are_no_spike(shape):
    assert advice_for(Fleet(0).runs(2 * DAY, 2 * DAY, days=8, **shape)).startup is None


def test_the_highest_of_many_starts_is_remembered():
    fleet = Fleet()
    runs = [fleet.run(n * DAY, (n - 1) * DAY, memory=starting(5, 1000 + 50 * n, 500), step=5) for n in range(1, 41)]
    assert advice_for(*runs).startup == Startup(300, 0.3, 3000 * MIB)


def test_a_crash_loop_does_not_unlearn_the_startup():
    fleet, shape = Fleet(), starting(5, 3000, 500)
    crashes = [fleet.run(n, n - 1, memory=200) for n in range(2, 60, 2)]
    advice = advice_for(fleet.runs(DAY, DAY - HOUR, days=8, memory=shape), *crashes, oversubscription=True)
    assert advice.startup.seconds == 300
    assert advice.memory_bytes < 600 * MIB


def test_a_rolling_deploy_of_noisy_replicas_is_sized_from_steady_state():
    fleet = Fleet(0)

    def noisy(curve):
        return lambda age, ago: curve(age, ago) * fleet.random.lognormal(0, 0.1, len(age))

    shape = {"cpu": noisy(starting(4, 2, 0.2)), "memory": noisy(starting(4, 3000, 500))}
    runs = [
        fleet.run(day * DAY + 7 * replica, (day - 1) * DAY + 7 * replica, version=str(day), **shape)
        for day in range(1, 9)
        for replica in range(12)
    ]
    advice = advice_for(*runs, oversubscription=True)
    assert advice.startup.seconds == 240
    assert advice.cpu_cores < 0.3 * fleet.scale
    assert advice.memory_bytes < 900 * MIB * fleet.scale
    assert codes(advice) == set()


def test_a_lower_limit_needs_an_override_only_where_nothing_bounds_the_start():
    known = ({"started_at": None}, {"started_at": None, "lifetime_peak_bytes": 900 * MIB}, {})
    assert [advice_for(Fleet().run(8 * DAY, **run)).startup_unbounded for run in known] == [True, False, False]


def test_a_cap_covers_the_start_even_from_before_the_window():
    columns = {"cpu_peak_cores": starting(5, 2, 0.005), "cpu_limit_cores": 8}
    advice = advice_for(Fleet().run(120 * DAY, cpu=starting(5, 2, 0.005), step=5, columns=columns))
    assert (advice.cpu_cores, advice.cpu_limit_cores) == (0.01, 2.5)


def test_the_kernels_peak_floors_the_limit_where_starts_were_only_scraped():
    usage = Fleet().run(8 * DAY, lifetime_peak_bytes=3000 * MIB, columns={"scraped": lambda age, ago: ago > 6 * DAY})
    assert advice_for(usage).memory_bytes >= 3000 * MIB


def test_an_instance_of_unknown_age_does_not_put_its_start_into_steady_state():
    fleet, shape = Fleet(), starting(3, 4000, 500)
    first = fleet.run(8 * DAY, 6 * DAY, memory=shape, started_at=None)
    advice = advice_for(first, fleet.runs(2 * DAY, 2 * DAY, days=6, memory=shape), oversubscription=True)
    assert advice.memory_bytes < 600 * MIB


@pytest.mark.parametrize("stubs", [13, 72])
def test_no_number_of_crashes_erases_the_last_real_start(stubs):
    fleet = Fleet()
    old = fleet.run(120 * DAY, memory=starting(HOUR, 4000, 600), step=HOUR)
    crashes = [fleet.run(3 * n * HOUR, 3 * n * HOUR - 0.5, memory=30, step=10 * SECOND) for n in range(1, stubs + 1)]
    advice = advice_for(old, *crashes)
    assert advice.memory_bytes > 4000 * MIB
    assert advice.startup.seconds == 3600


@pytest.mark.parametrize(
    ("began", "ended", "memory", "seen"),
    [
        pytest.param(5 * DAY, 5 * DAY - 0.5, 20, False, id="crashed"),
        pytest.param(0.5, 0, 500, False, id="a spike may yet come"),
        pytest.param(10, 0, 100, False, id="still loading"),
        pytest.param(10, 0, 1500, False, id="still in its spike"),
        pytest.param(3, 0, 500, True, id="at its usual use"),
        pytest.param(1, 0, starting(10 * SECOND, 900, 500), True, id="past its spike"),
        pytest.param(3 * HOUR, 0, 100, True, id="older than any startup"),
    ],
)
def test_only_a_start_that_was_followed_through_replaces_the_kernels_peak(began, ended, memory, seen):
    fleet = Fleet()
    old = fleet.run(8 * DAY, started_at=None, lifetime_peak_bytes=3000 * MIB)
    advice = advice_for(old, fleet.run(began, ended, memory=memory, step=5 * SECOND))
    assert ("startup_unseen" not in codes(advice)) == seen
    assert (advice.memory_bytes < 3000 * MIB) == seen


def test_a_short_jobs_whole_run_is_a_start():
    assert not advice_for(Fleet().runs(HOUR, 1, days=8)).startup_unbounded


@pytest.mark.parametrize(
    ("missed_seconds", "step", "seen"),
    [(-200, 5, True), (30, 1, True), (60, 1, False), (240, 5, False), (3600, HOUR, False)],
)
def test_a_start_is_seen_only_from_its_first_seconds(missed_seconds, step, seen):
    usage = Fleet().run(8 * DAY, step=step, started_at=NOW - 60 * 8 * DAY - missed_seconds)
    assert advice_for(usage).startup_unbounded != seen


def test_a_start_whose_beginning_was_missed_still_teaches_the_startup():
    usage = Fleet().run(120 * DAY, step=5, memory=starting(10, 3000, 500), started_at=NOW - 60 * (120 * DAY + 2))
    advice = advice_for(usage, oversubscription=True)
    assert advice.startup.seconds == 720
    assert advice.memory_max_bytes > 3000 * MIB


def test_a_crash_that_an_agent_watched_does_not_vouch_for_a_scraped_start():
    fleet = Fleet()
    old = fleet.run(8 * DAY, lifetime_peak_bytes=3000 * MIB, columns={"scraped": lambda age, ago: ago > 6 * DAY})
    assert advice_for(old, fleet.run(DAY, DAY - 1, memory=20)).memory_bytes >= 3000 * MIB


@pytest.mark.parametrize(("every", "lasting", "phase"), [(DAY, 3 * HOUR, 40), (DAY, 90, 20), (20, 10, 2)])
def test_the_heavy_first_phase_of_a_job_that_ends_is_its_work(every, lasting, phase):
    usage = Fleet().runs(every, lasting, days=8, cpu=starting(phase, 4, 0.3), memory=starting(phase, 4000, 500))
    advice = advice_for(usage, oversubscription=True)
    assert advice.cpu_cores == 4
    assert advice.memory_bytes >= 4000 * MIB


def test_an_operator_can_set_a_jobs_first_phase_aside():
    usage = Fleet().runs(DAY, 3 * HOUR, cpu=starting(20, 4, 0.3))
    assert advice_for(usage, tuning=Tuning(startup_seconds=1200)).cpu_cores == 0.3


def test_neither_short_breaks_nor_one_long_outage_make_a_service_a_job():
    fleet, shape = Fleet(), starting(7, 2, 0.1)
    before = fleet.run(30 * DAY, 28 * DAY, cpu=shape)
    assert advice_for(before, fleet.runs(HOUR, HOUR - 2, days=8, cpu=shape)).cpu_cores == 0.1


@pytest.mark.parametrize(("spiking", "learned"), [(1, False), (2, True)])
def test_one_spike_in_three_starts_is_a_fluke(spiking, learned):
    fleet = Fleet()
    runs = [fleet.run(2 * DAY, cpu=starting(3, 2 if number < spiking else 0.2, 0.2)) for number in range(3)]
    assert (advice_for(*runs).startup is not None) == learned
