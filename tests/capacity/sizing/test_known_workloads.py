"""Workloads whose right size is known. The seed varies their noise and scale."""

from types import SimpleNamespace

import numpy as np
import pytest

from capacity.sizing.advice import Context
from capacity.sizing.advise import advise
from capacity.units import MIB
from tests.capacity.sizing.workloads import DAY, HOUR, NOW, Fleet, codes, starting, stored

NODE_MIB = 65_536


@pytest.fixture(params=range(3))
def fleet(request):
    return Fleet(request.param)


@pytest.fixture
def size(fleet):
    """Advice with and without oversubscription, in the workload's unscaled MiB and cores."""

    def unscaled(amount, unit=1):
        return None if amount is None else amount / unit / fleet.scale

    def size(*parts):
        digests = stored(*parts)
        split, hard = (advise(digests, Context(NOW, mode, NODE_MIB * MIB)) for mode in (True, False))
        return SimpleNamespace(
            cpu=unscaled(split.cpu_cores),
            memory=unscaled(split.memory_bytes, MIB),
            limit=unscaled(split.memory_max_bytes, MIB),
            hard=unscaled(hard.memory_bytes, MIB),
            startup_minutes=split.startup and split.startup.seconds / 60,
            findings=codes(split),
        )

    return size


def test_a_cache_warmed_at_start_sets_only_the_limit(fleet, size):
    answer = size(fleet.runs(2 * DAY, 2 * DAY, cpu=starting(3, 2, 0.2), memory=starting(3, 4096, 750)))
    assert 735 <= answer.memory <= 950
    assert 4096 <= answer.limit <= 8192
    assert 4096 <= answer.hard <= 5400
    assert answer.startup_minutes == 3


def test_hourly_redeploys_do_not_set_the_reservations(fleet, size):
    answer = size(fleet.runs(HOUR, HOUR, cpu=starting(7, 2, 0.1), memory=starting(7, 2000, 660)))
    assert 0.085 <= answer.cpu <= 0.2
    assert 645 <= answer.memory <= 900
    assert answer.limit >= 2000
    assert answer.startup_minutes == 7


def test_a_flat_workload_is_sized_tightly_with_no_alarm(fleet, size):
    answer = size(fleet.runs(3 * DAY, 3 * DAY, cpu=0.5, memory=1000))
    assert 0.45 <= answer.cpu <= 0.6
    assert 980 <= answer.memory <= 1200
    assert 1000 <= answer.hard <= 1300
    assert answer.startup_minutes is None
    assert answer.findings == set()


@pytest.mark.parametrize("days", [45, 200])
def test_an_old_start_still_bounds_the_limit(fleet, size, days):
    answer = size(fleet.run(days * DAY, cpu=0.2, memory=starting(5, 3000, 500), step=5))
    assert min(answer.limit, answer.hard) >= 2880


def test_sundays_advice_serves_monday(fleet, size):
    def weekday(busy, quiet):
        return lambda age, ago: np.where((ago - 1) % (7 * DAY) < 2 * DAY, quiet, busy)

    answer = size(fleet.run(28 * DAY, cpu=weekday(2, 0.3), memory=weekday(2000, 600), step=5))
    assert answer.cpu >= 1.8
    assert answer.memory >= 1940
    assert "leak" not in answer.findings


def test_a_monthly_peak_sets_only_the_limit(fleet, size):
    def memory(age, ago):
        return np.where((ago - 24 * DAY) % (30 * DAY) < 3 * HOUR, 3000, 600)

    answer = size(fleet.run(60 * DAY, memory=memory, step=5))
    assert min(answer.limit, answer.hard) >= 2970
    assert answer.memory <= 1500


def test_a_leak_is_named_and_not_chased(fleet, size):
    answer = size(fleet.runs(3 * DAY, 3 * DAY, memory=lambda age, ago: 500 + age / 2))
    assert "leak" in answer.findings
    assert answer.limit <= 8192


def test_garbage_collection_is_no_leak(fleet, size):
    answer = size(fleet.run(15 * DAY, memory=lambda age, ago: 600 + (age % 90) * 10))
    assert "leak" not in answer.findings
    assert answer.limit >= 1490


def test_a_cache_that_levels_off_is_no_leak(fleet, size):
    answer = size(fleet.runs(5 * DAY, 5 * DAY, memory=lambda age, ago: np.minimum(2000, 200 + 5 * age)))
    assert "leak" not in answer.findings
    assert answer.memory >= 1950


def test_kills_raise_the_limit_once(fleet, size):
    answer = size(fleet.runs(HOUR, HOUR, memory=lambda age, ago: np.minimum(950, 800 + 3 * age), ask=950, killed=True))
    assert "oom_killed" in answer.findings
    assert 1130 <= answer.hard <= answer.limit <= 2850


def test_throttled_use_is_a_lower_bound(fleet, size):
    cap = 0.5 * fleet.scale
    capped = {"cpu_ask_cores": cap, "cpu_limit_cores": cap, "cpu_throttled_ratio": 0.6}
    answer = size(fleet.run(15 * DAY, cpu=0.5, columns=capped))
    assert "throttled" in answer.findings
    assert answer.cpu >= 0.6


@pytest.mark.parametrize(("before", "after"), [(1000, 2000), (2000, 1000)])
def test_a_release_is_followed_up_at_once_but_not_down(fleet, size, before, after):
    old = fleet.run(15 * DAY, 3 * HOUR, cpu=before / 1000, memory=before, version="1")
    answer = size(old, fleet.run(3 * HOUR, cpu=after / 1000, memory=after, version="2"))
    assert answer.cpu >= 1.75
    assert answer.memory >= 1950


def test_the_limit_covers_a_leader_that_outgrows_its_followers(fleet, size):
    followers = [fleet.run(15 * DAY, cpu=0.1, memory=200, step=5) for _ in range(24)]
    answer = size(*followers, fleet.run(15 * DAY, cpu=1, memory=2000, step=5))
    assert min(answer.limit, answer.hard) >= 2000
    assert "uneven_replicas" in answer.findings


def test_unmeasured_cpu_is_not_zero(fleet, size):
    answer = size(fleet.run(15 * DAY, cpu=None))
    assert answer.cpu is None
    assert answer.memory <= 650


def test_two_hours_shrink_nothing(fleet, size):
    answer = size(fleet.run(2 * HOUR, cpu=0.1, memory=200))
    assert "too_little_history" in answer.findings
    assert (answer.cpu, answer.memory, answer.limit, answer.hard) == (None, None, None, None)


def test_a_batch_job_is_sized_by_its_runs_not_its_idle_time(fleet, size):
    answer = size(fleet.runs(HOUR, 2, cpu=1.5, memory=900))
    assert answer.cpu >= 1.2
    assert 870 <= answer.memory <= 1300


def test_a_need_beyond_every_node_is_shown_and_named(fleet, size):
    answer = size(fleet.run(15 * DAY, cpu=1, memory=1.5 * NODE_MIB, ask=2 * NODE_MIB, step=5))
    assert "too_big_for_node" in answer.findings
    assert answer.hard >= 1.5 * NODE_MIB
