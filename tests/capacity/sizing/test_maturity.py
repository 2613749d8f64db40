import pytest

from capacity.sizing.advice import Ask, Context, Use
from capacity.sizing.advise import advise
from capacity.units import MIB
from tests.capacity.sizing.workloads import DAY, HOUR, NOW, Fleet, advice_for, codes, starting


def test_no_digests_give_no_numbers():
    advice = advise([], Context(NOW, ask=Ask(memory_bytes=MIB)))
    assert (advice.maturity, advice.ask, advice.use) == ("waiting", Ask(memory_bytes=MIB), Use())
    assert (advice.cpu_cores, advice.memory_bytes, codes(advice)) == (None, None, {"too_little_history"})


@pytest.mark.parametrize(
    ("minutes", "maturity"),
    [(DAY - 1, "waiting"), (DAY, "provisional"), (6 * DAY - 1, "provisional"), (6 * DAY, "ready")],
)
def test_maturity_follows_the_history(minutes, maturity):
    advice = advice_for(Fleet().run(minutes))
    assert (advice.maturity, advice.history_seconds) == (maturity, 60 * minutes)
    assert (advice.memory_bytes is None) == (maturity == "waiting")


def test_replicas_do_not_multiply_the_history():
    fleet = Fleet()
    assert advice_for(*(fleet.run(4 * HOUR) for _ in range(50))).history_seconds == 4 * 3600


def test_a_few_samples_a_week_apart_are_not_six_days():
    assert advice_for(Fleet().run(28 * DAY, step=7 * DAY)).maturity == "waiting"


@pytest.mark.parametrize("every", [HOUR, DAY])
def test_a_batch_job_seen_for_a_week_is_ready(every):
    assert advice_for(Fleet().runs(every, 2, days=7)).maturity == "ready"


def test_cpu_does_not_borrow_the_history_of_memory():
    fleet = Fleet()
    advice = advice_for(fleet.run(8 * DAY, 30, cpu=None), fleet.run(30))
    assert (advice.maturity, advice.cpu_cores) == ("ready", None)


def test_a_pause_does_not_leave_only_the_latest_minutes_to_size_from():
    fleet = Fleet()
    advice = advice_for(fleet.run(41 * DAY, 31 * DAY, cpu=2, step=5), fleet.run(20, cpu=0.1))
    assert advice.cpu_cores >= 2


def test_no_ask_gets_numbers_after_a_day_and_not_before():
    assert advice_for(Fleet().run(DAY), ask=Ask()).memory_bytes > 500 * MIB
    young = advice_for(Fleet().run(HOUR), ask=Ask())
    assert (young.cpu_cores, young.memory_bytes) == (None, None)


def test_use_near_the_limit_grows_it_at_once():
    advice = advice_for(Fleet().run(2, memory=500, ask=512))
    assert "near_limit" in codes(advice)
    assert advice.memory_bytes > 600 * MIB


def test_growing_the_limit_early_keeps_the_reservation():
    advice = advice_for(Fleet().run(2, memory=starting(1, 500, 100), ask=512), oversubscription=True)
    assert advice.memory_bytes == 512 * MIB < advice.memory_max_bytes


def test_no_limit_is_imposed_early():
    assert advice_for(Fleet().run(HOUR), ask=Ask(memory_bytes=100 * MIB)).memory_bytes is None


def test_cpu_grows_early_but_not_from_a_start_under_way():
    assert advice_for(Fleet().run(HOUR, cpu=2), ask=Ask(cpu_cores=1)).cpu_cores == 2
    assert advice_for(Fleet().run(2, cpu=2), ask=Ask(cpu_cores=1)).cpu_cores is None


@pytest.mark.parametrize(("minutes", "maturity"), [(4, "waiting"), (2 * DAY, "provisional"), (3 * DAY, "ready")])
def test_old_history_alone_allows_no_shrink(minutes, maturity):
    fleet = Fleet()
    old = fleet.run(90 * DAY, 80 * DAY, step=5, version="1")
    advice = advice_for(old, fleet.run(minutes, memory=100, version="2"))
    assert advice.maturity == maturity
    assert (advice.memory_bytes is None) == (maturity == "waiting")


@pytest.mark.parametrize("days", range(56, 63))
def test_a_weekly_job_is_ready_on_every_day_of_the_week(days):
    assert advice_for(Fleet().runs(7 * DAY, 10, days=days)).maturity == "ready"


@pytest.mark.parametrize("oversubscription", [False, True])
def test_memory_that_is_always_zero_was_not_measured(oversubscription):
    advice = advice_for(Fleet().run(8 * DAY, memory=0), oversubscription=oversubscription)
    assert (advice.cpu_cores, advice.memory_bytes, advice.memory_max_bytes) == (0.3, None, None)


def test_zeros_among_real_readings_do_not_stop_the_advice():
    assert advice_for(Fleet().run(8 * DAY, memory=starting(4 * DAY, 0, 500))).memory_bytes > 500 * MIB
