import numpy as np
import pytest

from capacity.units import MIB
from tests.capacity.sizing.workloads import DAY, HOUR, Fleet, advice_for, codes


def rising(per_day, base=500):
    return lambda age, ago: base + per_day * age / DAY


def wave(days, phase):
    return lambda age, ago: 1000 + 500 * np.sin(2 * np.pi * (ago / DAY / days + phase))


def release(fleet, days_ago, before, after):
    old = [fleet.run((days_ago + 3 * n) * DAY, (days_ago + 3 * n - 3) * DAY, **before, version="1") for n in (1, 2, 3)]
    return [*old, fleet.run(days_ago * DAY, **after, version="2")]


FLAT, LEAKING = {"step": 5}, {"memory": rising(400), "step": 5}
LEAKS = {
    "in a new version": lambda fleet: release(fleet, 4, FLAT, LEAKING),
    "for 40 hours": lambda fleet: release(fleet, 40 / 24, FLAT, LEAKING),
    "in a version too new to clear": lambda fleet: release(fleet, 0.1, LEAKING, LEAKING),
    "late in life": lambda fleet: [
        fleet.run(20 * DAY, memory=lambda age, ago: 500 + np.maximum(0, 5 - ago / DAY) * 400, step=5)
    ],
    "in one replica": lambda fleet: [fleet.run(10 * DAY, **shape) for shape in (LEAKING, FLAT, FLAT)],
    "slowly": lambda fleet: [fleet.run(30 * DAY, memory=rising(10, base=1000), step=5)],
    "under a daily cycle": lambda fleet: [
        fleet.run(10 * DAY, memory=lambda age, ago: wave(1, 0)(age, ago) + 100 * age / DAY, step=5)
    ],
    "between daily restarts": lambda fleet: [fleet.runs(DAY, DAY, memory=rising(1200), step=5)],
    "to an hourly kill": lambda fleet: [fleet.runs(HOUR, HOUR, days=2, memory=rising(12000), ask=1000, killed=True)],
}
NO_LEAKS = {
    "fixed by a new version": lambda fleet: release(fleet, 2, LEAKING, FLAT),
    "fixed without a version": lambda fleet: [fleet.run(12 * DAY, 9 * DAY, **LEAKING), fleet.run(9 * DAY, **FLAT)],
    "a nightly load": lambda fleet: [fleet.runs(DAY, 8 * HOUR, memory=rising(5000), step=5)],
    "a cache after daily restarts": lambda fleet: [
        fleet.runs(DAY, DAY, memory=lambda age, ago: 2000 - 1800 * np.exp(-age / (4 * HOUR)), step=5)
    ],
    "a cache that has just filled": lambda fleet: [
        fleet.run(10 * DAY, memory=lambda age, ago: np.minimum(2100, 500 + 200 * age / DAY), step=5)
    ],
    "a sawtooth of three days": lambda fleet: [
        fleet.run(15 * DAY, memory=lambda age, ago: 500 + age % (3 * DAY) / 4, step=5)
    ],
    "a recent step": lambda fleet: [
        fleet.run(15 * DAY, memory=lambda age, ago: np.where(ago < DAY, 1500, 500), step=5)
    ],
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_named_and_gets_no_room_for_being_erratic(name):
    advice = advice_for(*LEAKS[name](Fleet(0)), oversubscription=True)
    assert "leak" in codes(advice)
    assert advice.memory_max_bytes < 2 * advice.use.memory_peak_bytes


@pytest.mark.parametrize("name", NO_LEAKS)
def test_what_is_no_leak(name):
    assert "leak" not in codes(advice_for(*NO_LEAKS[name](Fleet(0))))


@pytest.mark.parametrize("cycle_days", [1, 7])
@pytest.mark.parametrize("run_hours", [6, 24, 40, 72, 360])
def test_a_cycle_is_no_leak_at_any_phase(cycle_days, run_hours):
    for phase in np.arange(0, 1, 1 / 8):
        usage = Fleet(0).runs(run_hours * HOUR, run_hours * HOUR, memory=wave(cycle_days, phase), step=15)
        assert "leak" not in codes(advice_for(usage)), phase


def test_a_floor_that_wanders_is_no_leak():
    for seed in range(40):
        levels = np.random.default_rng(seed).uniform(100, 400, 8 * 4 + 1)
        usage = Fleet().run(8 * DAY, memory=lambda age, ago, levels=levels: levels[age.astype(int) // 360], step=60)
        assert "leak" not in codes(advice_for(usage)), seed


def test_a_batch_job_killed_at_successive_limits_goes_on_being_raised():
    fleet = Fleet()
    runs = [
        fleet.run(days * DAY, days * DAY - 3 * HOUR, memory=rising(8 * (limit - 100), 100), ask=limit, killed=True)
        for days, limit in ((3, 1024), (2, 1344), (1, 1792))
    ]
    advice = advice_for(*runs)
    assert "leak" not in codes(advice)
    assert advice.memory_bytes > 2240 * MIB
