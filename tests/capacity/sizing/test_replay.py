import numpy as np
import pytest

from capacity.sizing.advice import Ask, Context
from capacity.sizing.advise import advise
from capacity.sizing.overlay import start_curves
from capacity.sizing.replay import replay
from capacity.units import MIB
from tests.capacity.sizing.workloads import DAY, HOUR, NOW, Fleet, starting, stored

WEEK_AGO = NOW - 7 * 86_400


def test_advice_that_held():
    outcome = replay(stored(Fleet().run(15 * DAY)), Context(NOW, oversubscription=True))
    assert (outcome.cut_at, outcome.held, outcome.memory_peak_bytes) == (WEEK_AGO, True, 500 * MIB)
    assert outcome.hours_over_limit == outcome.memory_over_reservation_ratio == outcome.cpu_over_reservation_ratio == 0
    assert "would have held" in outcome.summary


def test_advice_that_did_not_hold_is_the_advice_of_then():
    def surge(high, usual):
        return lambda age, ago: np.where((ago > DAY) & (ago <= DAY + 3 * HOUR), high, usual)

    fleet = Fleet()
    before = fleet.run(15 * DAY, 7 * DAY, ask=640)
    since = fleet.run(7 * DAY, cpu=surge(2, 0.2), memory=surge(3000, 500), ask=4000)
    outcome = replay(stored(before, since), Context(NOW, ask=Ask(memory_bytes=600 * MIB)))
    assert outcome.memory_bytes == advise(stored(before), Context(WEEK_AGO)).memory_bytes == 640 * MIB
    assert (outcome.held, outcome.hours_over_limit, outcome.memory_peak_bytes) == (False, 3, 3000 * MIB)
    assert outcome.cpu_over_reservation_ratio == pytest.approx(3 / 168, abs=1e-4)
    assert outcome.memory_over_reservation_ratio == pytest.approx(3 / 168, abs=1e-4)
    assert "too low in 3 different hours" in outcome.summary


@pytest.mark.parametrize(("killed_at", "hours", "words"), [(520, 0, "is unknown"), (2000, 1, "too low in one hour")])
def test_a_kill_is_never_read_as_use_that_fitted(killed_at, hours, words):
    outcome = replay(stored(Fleet().run(15 * DAY, ask=killed_at, killed=True)), Context(NOW))
    assert (outcome.held, outcome.hours_over_limit) == (False, hours)
    assert words in outcome.summary


@pytest.mark.parametrize(("began", "ended"), [(3 * DAY, 0), (7 * DAY + HOUR, 0), (20 * DAY, 8 * DAY)])
def test_no_advice_then_or_no_data_since_gives_no_replay(began, ended):
    assert replay(stored(Fleet().run(began, ended)), Context(NOW)) is None


def test_every_start_is_drawn_by_age_newest_first():
    fleet = Fleet()
    old = fleet.run(DAY + 1, memory=starting(2, 900, 100), version="1")
    unseen = fleet.run(HOUR, started_at=NOW - 9000)
    new, old = start_curves(stored(old, unseen, fleet.run(2, cpu=None, memory=700)))
    assert (new.started_at, new.version, new.ages_seconds, new.cpu_cores) == (NOW - 120, None, [60, 120], [None, None])
    assert (old.version, old.ages_seconds[:3], old.cpu_cores[0]) == ("1", [60, 120, 180], 0.3)
    assert old.memory_bytes[:3] == [900 * MIB, 900 * MIB, 100 * MIB]


def test_no_start_gives_no_curves():
    assert start_curves([]) == start_curves(stored(Fleet().run(HOUR, started_at=None))) == []
    assert start_curves(stored(Fleet().run(HOUR, started_at=NOW - 9000))) == []
