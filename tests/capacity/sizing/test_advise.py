import numpy as np
import pytest

from capacity.sizing.advice import Ask, Context, Use
from capacity.sizing.advise import advise
from capacity.units import GIB, MIB
from tests.capacity.sizing.workloads import DAY, HOUR, NOW, Fleet, advice_for, applied, codes, message, starting, stored


def test_use_is_the_last_days_mean_and_the_peak_on_record():
    usage = Fleet().run(8 * DAY, cpu=starting(7 * DAY, 2, 0.5), memory=starting(7 * DAY, 900, 400))
    assert advice_for(usage).use == Use(0.5, 400 * MIB, 900 * MIB)


def test_in_a_rollout_the_ask_is_the_newest_instances():
    fleet = Fleet()
    advice = advice_for(fleet.run(DAY, ask=2048, key="z"), fleet.run(HOUR, ask=1024, key="a"))
    assert advice.ask == Ask(4, None, 1024 * MIB, 1024 * MIB)


def test_a_peak_before_the_window_is_forgotten():
    def with_peak(mebibytes):
        return Fleet().run(130 * DAY, memory=lambda age, ago: np.where(ago == 100 * DAY, mebibytes, 500), step=30)

    assert advice_for(with_peak(8000)) == advice_for(with_peak(500))


def test_a_lighter_release_is_followed_after_a_full_cycle():
    fleet = Fleet()
    old, new = fleet.run(20 * DAY, 8 * DAY, cpu=2, version="1", step=5), fleet.run(8 * DAY, cpu=1, version="2", step=5)
    assert advice_for(old, new).cpu_cores == 1


def test_measured_idleness_gets_the_least_ask():
    advice = advice_for(Fleet().run(8 * DAY, cpu=0, memory=1))
    assert (advice.cpu_cores, advice.memory_bytes) == (0.01, 16 * MIB)


def test_a_close_ask_stays():
    assert advice_for(Fleet().run(8 * DAY, memory=500, ask=650)).memory_bytes == 650 * MIB


def test_a_close_ask_does_not_stay_below_the_peak():
    advice = advice_for(Fleet().run(8 * DAY, memory=starting(3, 4000, 100)), ask=Ask(memory_limit_bytes=3990 * MIB))
    assert advice.memory_bytes > 4000 * MIB


def test_a_close_cpu_ask_stays_unless_steady_use_is_clearly_above_it():
    usage = Fleet().run(8 * DAY, cpu=1)
    advised = [advice_for(usage, ask=Ask(cpu_cores=cores)).cpu_cores for cores in (0.95, 0.99, 1.08, 1.2)]
    assert advised == [1, 0.99, 1.08, 1]


def test_an_applied_limit_is_not_reported_as_near():
    usage = Fleet().run(8 * DAY, memory=starting(3, 4000, 100), ask=4096)
    advice = advice_for(usage)
    assert "near_limit" in codes(advice)
    assert codes(advice_for(usage, ask=applied(advice))) == set()


def test_many_kills_raise_the_limit_as_far_as_one():
    one = advice_for(Fleet().run(10, memory=950, ask=950, killed=True))
    many = advice_for(Fleet().runs(10, 10, days=2, memory=950, ask=950, killed=True))
    assert one.memory_bytes == many.memory_bytes > 1.2 * 950 * MIB
    assert "288 times at 950 MiB" in message(many, "oom_killed")


@pytest.mark.parametrize("memory", [50, None])
def test_a_kill_counts_at_the_limit_even_if_no_sample_came_near_it(memory):
    advice = advice_for(Fleet().runs(HOUR, 1, days=0.25, cpu=None, memory=memory, ask=256, killed=True))
    assert advice.memory_bytes >= 320 * MIB
    assert advice.cpu_cores is None


def test_nothing_is_shrunk_in_the_week_after_a_kill():
    advice = advice_for(Fleet().run(8 * DAY, ask=None, killed=True), ask=Ask(memory_limit_bytes=4096 * MIB))
    assert advice.memory_bytes == 4096 * MIB


def test_overlapping_imports_count_a_kill_once():
    digests = stored(Fleet().run(30, killed=True)) + stored(Fleet().run(20, killed=True))
    advice = advise(digests, Context(NOW))
    assert "once" in message(advice, "oom_killed")
    assert advice.history_seconds == 1800


def test_a_leak_comes_with_its_rate_and_the_time_left():
    advice = advice_for(Fleet().run(4 * DAY, memory=lambda age, ago: 500 + 100 * age / DAY, ask=1900))
    assert "100 MiB a day" in message(advice, "leak")
    assert "in 10 days" in message(advice, "leak")


def test_a_leak_that_ends_in_kills_is_named_within_hours():
    usage = Fleet(0).runs(8 * HOUR, 8 * HOUR, days=1, memory=lambda age, ago: 550 + age * 50 / HOUR, killed=True)
    assert "leak" in codes(advice_for(usage))


@pytest.mark.parametrize(
    "memory",
    [
        lambda age, ago: 1000 + 500 * np.sin(2 * np.pi * age / DAY),
        lambda age, ago: np.where(ago < 3 * DAY, 1000, 500),
        lambda age, ago: 2000 - 1800 * np.exp(-age / (2 * DAY)),
    ],
    ids=["daily cycle", "one jump", "slow cache"],
)
def test_other_rises_are_no_leak(memory):
    assert "leak" not in codes(advice_for(Fleet(0).run(10 * DAY, memory=memory)))


def test_growing_page_cache_is_no_leak():
    usage = Fleet().run(4 * DAY, memory=lambda age, ago: 500 + age / 4, columns={"memory_anon_bytes": 300 * MIB})
    assert "leak" not in codes(advice_for(usage))


def test_no_cap_is_advised_where_there_is_none():
    assert advice_for(Fleet().run(8 * DAY)).cpu_limit_cores is None


def test_a_cap_covers_bursts_that_the_reservation_does_not():
    advice = advice_for(Fleet().run(8 * DAY, cpu=0.3, columns={"cpu_peak_cores": 1.5, "cpu_limit_cores": 8}))
    assert advice.cpu_cores == 0.3
    assert 1.5 <= advice.cpu_limit_cores <= 2


def test_a_cap_is_not_lowered_from_means_alone():
    assert advice_for(Fleet().run(8 * DAY, columns={"cpu_limit_cores": 8})).cpu_limit_cores == 8


def test_an_hour_of_throttling_a_day_raises_the_cap():
    capped = {"cpu_limit_cores": 0.5, "cpu_throttled_ratio": lambda age, ago: np.where(ago % DAY < HOUR, 0.4, 0)}
    advice = advice_for(Fleet().run(8 * DAY, cpu=0.2, columns=capped))
    assert "40% of periods" in message(advice, "throttled")
    assert advice.cpu_limit_cores > 0.6


def test_a_throttled_start_raises_the_cap_and_not_the_reservation():
    capped = {"cpu_limit_cores": 1, "cpu_throttled_ratio": starting(3, 0.9, 0)}
    advice = advice_for(Fleet().run(8 * DAY, cpu=starting(3, 1, 0.1), columns=capped))
    assert (advice.cpu_cores, advice.cpu_limit_cores) == (0.1, 1.5)


@pytest.mark.parametrize(("usual", "peak", "every_days"), [(1000, 1600, 20), (90, 400, 1)])
def test_a_rare_peak_is_in_the_hard_limit_and_only_partly_in_the_reservation(usual, peak, every_days):
    usage = Fleet().run(20 * DAY, memory=lambda age, ago: np.where(ago % (every_days * DAY) == 600, peak, usual))
    hard, split = advice_for(usage), advice_for(usage, oversubscription=True)
    assert hard.memory_max_bytes is None
    assert usual * MIB < split.memory_bytes < hard.memory_bytes <= split.memory_max_bytes
    assert hard.memory_bytes > peak * MIB


def test_a_peak_that_comes_daily_is_reserved_more_than_a_rare_one():
    def reserved(every):
        usage = Fleet().run(20 * DAY, memory=lambda age, ago: np.where(ago % every == 600, 800, 500))
        return advice_for(usage, oversubscription=True).memory_bytes / MIB

    assert reserved(20 * DAY) < 700 < 800 < reserved(DAY)


def test_a_peak_that_the_node_cannot_lend_is_reserved():
    usage = Fleet().run(8 * DAY, memory=lambda age, ago: np.where(ago % DAY == 600, 12 * 1024, 1024), ask=None)
    small, large = (advice_for(usage, oversubscription=True, node_memory_bytes=size * GIB) for size in (14, 256))
    assert large.memory_bytes < 4 * GIB
    assert (small.memory_bytes, small.memory_max_bytes) == (8.5 * GIB, 14 * GIB)


@pytest.mark.parametrize("oversubscription", [False, True])
def test_room_alone_does_not_make_a_database_too_big_for_its_node(oversubscription):
    usage = Fleet().run(8 * DAY, memory=100 * 1024, ask=None)
    advice = advice_for(usage, oversubscription=oversubscription, node_memory_bytes=110 * GIB)
    assert applied(advice).memory_limit_bytes == 110 * GIB
    assert codes(advice) == set()


def test_a_need_above_the_node_is_shown_whole():
    advice = advice_for(Fleet().run(8 * DAY, memory=9000, ask=None), node_memory_bytes=7300 * MIB)
    assert advice.memory_bytes > 9000 * MIB
    assert "7,300 MiB" in message(advice, "too_big_for_node")


def test_a_sidecar_stays_small():
    advice = advice_for(Fleet().run(8 * DAY, memory=30), oversubscription=True, node_memory_bytes=256 * GIB)
    assert 30 * MIB < advice.memory_bytes < advice.memory_max_bytes <= 52 * MIB


def test_fridays_and_sundays_advice_agree():
    def cpu(age, ago):
        return np.where((ago - 1) % (7 * DAY) < 2 * DAY, 0.3, 2)

    friday, sunday = (advice_for(Fleet(0).run(28 * DAY + ended, ended, cpu=cpu, step=5)) for ended in (2 * DAY, 0))
    assert friday.cpu_cores == pytest.approx(sunday.cpu_cores, rel=0.05)


def test_a_short_job_is_sized_from_the_few_runs_whose_peak_was_caught():
    def memory(age, ago):
        return np.where(ago % (10 * HOUR) == 0, 900, 50)

    assert advice_for(Fleet().runs(HOUR, 1, days=8, memory=memory)).memory_bytes > 900 * MIB


def test_a_workload_that_is_long_gone_gets_no_proposal():
    advice = advice_for(Fleet().run(110 * DAY, 100 * DAY, step=5))
    assert (advice.cpu_cores, advice.memory_bytes) == (None, None)


def test_a_step_up_that_no_version_announced_is_followed_within_hours():
    stepped = {"cpu": starting(14 * DAY, 1, 2), "memory": starting(14 * DAY, 1000, 2000)}
    advice = advice_for(Fleet().run(14 * DAY + 3 * HOUR, **stepped), oversubscription=True)
    assert advice.cpu_cores == 2
    assert advice.memory_bytes > 2000 * MIB
    assert "stepped up to 2,000 MiB" in advice.reasons["memory_bytes"]


def test_a_weekly_peak_that_is_under_way_is_no_step():
    usage = Fleet().run(20 * DAY, cpu=lambda age, ago: np.where((ago - 1) % (7 * DAY) < 3 * HOUR, 2, 0.3))
    assert advice_for(usage).cpu_cores < 0.32


def after_kills(days_ago, *, memory=300, watched=True, **context):
    fleet, columns = Fleet(), {"cpu_peak_cores": 0.5} if watched else {}
    shape = {"memory": memory, "ask": 16_000, "step": 5, "columns": columns}
    killed = [fleet.run((days + 1) * DAY, days * DAY, killed=True, **shape) for days in days_ago]
    return advice_for(*killed, fleet.run(min(days_ago) * DAY, **shape), **context)


@pytest.mark.parametrize("oversubscription", [False, True])
@pytest.mark.parametrize("days_ago", [0.1, 10])
def test_a_kill_that_an_agent_saw_far_below_the_limit_holds_it(days_ago, oversubscription):
    advice = after_kills([days_ago], oversubscription=oversubscription)
    assert applied(advice).memory_limit_bytes == 16_000 * MIB
    assert "its node may have run out" in message(advice, "oom_killed")
    assert "only held" in advice.reasons["memory_max_bytes" if oversubscription else "memory_bytes"]


@pytest.mark.parametrize(("days_ago", "shape"), [([10], {"watched": False}), ([10], {"memory": 9000}), ([10, 12], {})])
def test_a_kill_that_may_be_its_own_raises_the_limit_and_stays_a_finding(days_ago, shape):
    advice = after_kills(days_ago, **shape)
    assert advice.memory_bytes >= 20_000 * MIB
    assert "oom_killed" in codes(advice)


def test_an_old_kill_is_no_finding_once_use_has_outgrown_it():
    fleet = Fleet()
    killed = fleet.run(11 * DAY, 10 * DAY, memory=500, ask=500, killed=True)
    assert "oom_killed" not in codes(advice_for(killed, fleet.run(10 * DAY, memory=900)))


def test_a_kill_far_below_the_limit_does_not_undo_a_lower_limit_set_since():
    assert after_kills([10], ask=Ask(memory_limit_bytes=1024 * MIB)).memory_bytes == 1024 * MIB
