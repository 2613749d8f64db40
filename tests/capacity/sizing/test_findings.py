import numpy as np
import pytest

from capacity.sizing.advice import Ask
from capacity.units import MIB
from tests.capacity.sizing.workloads import DAY, HOUR, Fleet, advice_for, applied, codes, message, starting

LIMITS_MIB = (2048, 2560, 3200)


def nightly(during, otherwise):
    return lambda age, ago: np.where(ago % DAY < 3 * HOUR, during, otherwise)


def assert_describes_the_stop(advice):
    name = "memory_max_bytes" if advice.memory_max_bytes else "memory_bytes"
    assert " adds " not in advice.reasons[name]
    assert advice.reasons[name].endswith(f"{getattr(advice, name) // MIB:,} MiB.")


def test_a_week_without_work_is_idle_though_it_starts_busily():
    assert "idle" in codes(advice_for(Fleet().runs(2 * DAY, 2 * DAY, cpu=starting(3, 2, 0.002))))


@pytest.mark.parametrize(
    ("days", "cpu"),
    [(3, 0.002), (8, None), (8, lambda age, ago: np.where(ago % DAY == 600, 1, 0.002))],
    ids=["too soon", "unmeasured", "a minute's work a day"],
)
def test_what_is_not_idle(days, cpu):
    assert "idle" not in codes(advice_for(Fleet().run(days * DAY, cpu=cpu)))


def test_scraped_history_is_marked_and_gets_more_room():
    watched, scraped = (advice_for(Fleet().run(8 * DAY, columns={"scraped": flag})) for flag in (0, 1))
    assert (codes(watched), codes(scraped)) == (set(), {"scraped"})
    assert scraped.memory_bytes > 1.1 * watched.memory_bytes


def test_the_mark_goes_once_agents_have_measured_more():
    usage = Fleet().run(20 * DAY, step=5, columns={"scraped": lambda age, ago: ago > 12 * DAY})
    assert "scraped" not in codes(advice_for(usage))


@pytest.mark.parametrize("oversubscription", [False, True])
@pytest.mark.parametrize("share", [0.9, 0.99])
def test_use_that_follows_its_limit_is_not_raised_again(share, oversubscription):
    fleet = Fleet()
    runs = [
        fleet.run((9 - 3 * n) * DAY - 500, max(0, (6 - 3 * n) * DAY - 500), memory=share * limit, ask=limit)
        for n, limit in enumerate(LIMITS_MIB)
    ]
    advice = advice_for(*runs, oversubscription=oversubscription)
    assert "only with a restart" in message(advice, "follows_limit")
    assert applied(advice).memory_limit_bytes == 3200 * MIB
    assert_describes_the_stop(advice)


def test_a_number_that_stops_at_the_node_claims_no_room():
    usage = Fleet().run(8 * DAY, memory=8000, step=5)
    assert_describes_the_stop(advice_for(usage, oversubscription=True, node_memory_bytes=8192 * MIB))


def test_growth_that_limits_only_kept_up_with_is_raised():
    fleet = Fleet()
    runs = [
        fleet.run(
            (12 - 4 * n) * DAY, (8 - 4 * n) * DAY, memory=lambda age, ago: 3000 / 1.25 ** (ago / 4 / DAY), ask=limit
        )
        for n, limit in enumerate(LIMITS_MIB)
    ]
    advice = advice_for(*runs)
    assert "follows_limit" not in codes(advice)
    assert advice.memory_bytes > 3200 * MIB


def leaking_until_killed(limits):
    fleet, runs, ended = Fleet(), [], 0
    for limit in reversed(limits):
        minutes = round((limit - 500) / 50 * HOUR)
        runs.append(
            fleet.run(ended + minutes, ended, memory=lambda age, ago: 500 + age * 50 / HOUR, ask=limit, killed=True)
        )
        ended += minutes
    return runs


@pytest.mark.parametrize("oversubscription", [False, True])
def test_a_leak_killed_at_three_successive_limits_stops_being_raised(oversubscription):
    twice, thrice = (
        advice_for(*leaking_until_killed(limits), oversubscription=oversubscription)
        for limits in ((950, 1400), (950, 1400, 2000))
    )
    assert applied(twice).memory_limit_bytes > 1750 * MIB
    assert applied(thrice).memory_limit_bytes == 2000 * MIB
    assert {"leak", "oom_killed"} <= codes(thrice)
    assert "simply needs more" in message(thrice, "leak")
    assert "simply needs more" not in message(twice, "leak")
    assert_describes_the_stop(thrice)


def test_kills_at_successive_limits_without_a_leak_go_on_raising():
    fleet = Fleet()
    runs = [
        fleet.run(30 - 10 * n, 20 - 10 * n, memory=size, ask=size, killed=True) for n, size in enumerate(LIMITS_MIB)
    ]
    assert advice_for(*runs).memory_bytes >= 4000 * MIB


def test_inactive_cache_that_fills_any_limit_changes_nothing():
    def advised(limit):
        columns = {"memory_anon_bytes": 300 * MIB, "memory_cache_bytes": (limit - 300) * MIB}
        usage = Fleet().run(8 * DAY, memory=300, ask=limit, columns=columns, lifetime_peak_bytes=limit * MIB)
        return advice_for(usage).memory_bytes

    assert advised(1024) == advised(2048) == advised(4096) == advice_for(Fleet().run(8 * DAY, memory=300)).memory_bytes


def test_a_backups_active_cache_raises_nothing_and_is_shown():
    columns = {"memory_anon_bytes": 200 * MIB, "memory_cache_bytes": nightly(3000 * MIB, 0)}
    usage = Fleet().run(8 * DAY, memory=nightly(3200, 200), ask=3200, columns=columns)
    hard, split = advice_for(usage), advice_for(usage, oversubscription=True)
    assert hard.memory_bytes == split.memory_max_bytes == 3200 * MIB
    assert split.memory_bytes < 250 * MIB
    assert codes(hard) == {"page_cache"}
    assert "only 200 MiB without page cache" in message(hard, "page_cache")


@pytest.mark.parametrize("limit", [1024, 2048, 4096])
def test_active_cache_that_fills_any_limit_is_in_the_limit_and_not_the_reservation(limit):
    usage = Fleet().run(8 * DAY, memory=0.99 * limit, ask=limit, columns={"memory_anon_bytes": 300 * MIB})
    advice = advice_for(usage, oversubscription=True)
    assert (advice.memory_bytes, advice.memory_max_bytes) == (320 * MIB, limit * MIB)


def test_a_database_that_waits_for_its_cache_has_it_reserved():
    columns = {"memory_anon_bytes": 200 * MIB, "memory_pressure_ratio": nightly(0.3, 0)}
    usage = Fleet().run(8 * DAY, memory=3200, columns=columns)
    advice = advice_for(usage, oversubscription=True, ask=Ask(None, None, 256 * MIB, 4096 * MIB))
    assert 3150 * MIB < advice.memory_bytes <= advice.memory_max_bytes


def test_memory_that_is_neither_anonymous_nor_cache_is_reserved():
    columns = {"memory_anon_bytes": 200 * MIB, "memory_cache_bytes": 1000 * MIB}
    advice = advice_for(Fleet().run(8 * DAY, memory=3200, columns=columns), oversubscription=True)
    assert 2200 * MIB < advice.memory_bytes < 2400 * MIB


def test_kernel_memory_is_not_taken_for_cache():
    usage = Fleet().run(8 * DAY, memory=1000, columns={"memory_anon_bytes": 200 * MIB, "memory_cache_bytes": 10 * MIB})
    assert advice_for(usage) == advice_for(Fleet().run(8 * DAY, memory=1000))


def test_nothing_is_lowered_while_it_waits_for_memory():
    columns = {"memory_anon_bytes": 200 * MIB, "memory_pressure_ratio": nightly(0.3, 0)}
    advice = advice_for(Fleet().run(8 * DAY, memory=nightly(3200, 200), columns=columns), oversubscription=True)
    assert advice.memory_bytes == advice.memory_max_bytes == 8192 * MIB
    assert "30% of the time" in message(advice, "memory_pressure")
