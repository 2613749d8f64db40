from dataclasses import replace

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from capacity.sizing.advise import advise
from capacity.sizing.policies import POLICIES
from capacity.sizing.replay import replay
from capacity.units import DAY
from tests.capacity.sizing.strategies import contexts, long_histories, quick
from tests.capacity.sizing.workloads import applied, stored

NUMBERS = ("cpu_cores", "cpu_limit_cores", "memory_bytes", "memory_max_bytes")


def on_record(samples, context):
    return samples.take(samples.time // DAY >= samples.time.max() // DAY - POLICIES[context.policy].window_days)


@quick
@given(long_histories, contexts)
def test_a_limit_is_never_below_a_peak_or_its_reservation(samples, context):
    advice, samples = advise(stored(samples), context), on_record(samples, context)
    assert (advice.memory_max_bytes is not None) == (context.oversubscription and advice.memory_bytes is not None)
    if advice.memory_bytes:
        limit = advice.memory_max_bytes or advice.memory_bytes
        assert limit >= max(advice.memory_bytes, np.nan_to_num(samples.column("memory_peak_bytes")).max())
    if advice.cpu_limit_cores:
        peak = np.nan_to_num(np.fmax(samples.column("cpu_peak_cores"), samples.column("cpu_cores"))).max()
        assert advice.cpu_limit_cores >= max(advice.cpu_cores or 0, peak - 1e-9)


@quick
@given(long_histories, contexts)
def test_applying_the_advice_gives_no_new_advice(samples, context):
    digests = stored(samples)
    ask = applied(advise(digests, context))
    assert applied(advise(digests, replace(context, ask=ask))) == ask


@quick
@given(long_histories, contexts)
def test_nothing_shrinks_while_waiting(samples, context):
    advice = advise(stored(samples.take(samples.time < samples.time.min() + 20 * 3600)), context)
    assume((advice.ask.memory_bytes or 0) <= (advice.ask.memory_limit_bytes or np.inf))
    assert advice.maturity == "waiting"
    for name, after in vars(applied(advice)).items():
        assert (after or 0) >= (getattr(advice.ask, name) or 0)


@quick
@given(long_histories, long_histories, contexts, st.randoms())
def test_order_and_repeats_of_digests_do_not_matter(one, other, context, random):
    digests = stored(one) + stored(other)
    assert advise(random.sample(digests * 2, 2 * len(digests)), context) == advise(digests, context)


@quick
@given(long_histories, contexts)
def test_every_number_is_positive_and_explained(samples, context):
    advice = advise(stored(samples), context)
    assert set(advice.reasons) == {name for name in NUMBERS if getattr(advice, name) is not None}
    assert all(getattr(advice, name) > 0 for name in advice.reasons)
    assert not {"nan", "inf"} & set(repr(advice).replace("=", " ").replace(",", " ").replace("%", " ").split())


@quick
@given(long_histories, contexts)
def test_a_more_cautious_policy_never_gives_less(samples, context):
    digests = stored(samples)
    advised = [advise(digests, replace(context, policy=name)) for name in ("aggressive", "balanced", "cautious")]
    for name in vars(advised[0].ask):
        amounts = [getattr(applied(advice), name) or 0 for advice in advised]
        assert amounts == sorted(amounts)


@quick
@given(long_histories, contexts)
def test_no_number_is_under_its_floor_and_no_reservation_is_raised_past_its_ceiling(samples, context):
    advice, tuning = advise(stored(samples), context), context.tuning
    assert (advice.cpu_cores or np.inf) >= (tuning.cpu_floor_cores or 0)
    assert (advice.memory_max_bytes or advice.memory_bytes or np.inf) >= (tuning.memory_floor_bytes or 0)
    assert (advice.cpu_cores or 0) <= max(tuning.cpu_ceiling_cores or np.inf, tuning.cpu_floor_cores or 0)


@quick
@given(long_histories, contexts)
def test_a_replay_never_says_that_a_limit_held_below_a_later_peak(samples, context):
    context = replace(context, now=int(samples.time.max()))
    outcome = replay(stored(samples), context)
    if outcome and outcome.held and outcome.memory_bytes:
        since = samples.take(samples.time >= outcome.cut_at)
        assert not (since.column("memory_peak_bytes") > (outcome.memory_max_bytes or outcome.memory_bytes)).any()
        assert not (since.column("oom_kills") > 0).any()
