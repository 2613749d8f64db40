from dataclasses import replace

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from capacity.sizing.advice import Context
from capacity.sizing.advise import advise
from tests.capacity.sizing.strategies import asks, histories, quick
from tests.capacity.sizing.workloads import NOW, applied, stored

NUMBERS = ("cpu_cores", "cpu_limit_cores", "memory_bytes", "memory_max_bytes")
contexts = st.builds(Context, st.just(NOW), st.booleans(), st.none(), st.none() | asks)


@quick
@given(histories, contexts)
def test_a_limit_is_never_below_a_peak_or_its_reservation(samples, context):
    advice = advise(stored(samples), context)
    assert (advice.memory_max_bytes is not None) == (context.oversubscription and advice.memory_bytes is not None)
    if advice.memory_bytes:
        limit = advice.memory_max_bytes or advice.memory_bytes
        assert limit >= max(advice.memory_bytes, np.nan_to_num(samples.column("memory_peak_bytes")).max())
    if advice.cpu_limit_cores:
        peak = np.nan_to_num(np.fmax(samples.column("cpu_peak_cores"), samples.column("cpu_cores"))).max()
        assert advice.cpu_limit_cores >= max(advice.cpu_cores or 0, peak - 1e-9)


@quick
@given(histories, contexts)
def test_applying_the_advice_gives_no_new_advice(samples, context):
    digests = stored(samples)
    ask = applied(advise(digests, context))
    assert applied(advise(digests, replace(context, ask=ask))) == ask


@quick
@given(histories, contexts)
def test_nothing_shrinks_while_waiting(samples, context):
    advice = advise(stored(samples.take(samples.time < samples.time.min() + 20 * 3600)), context)
    assume((advice.ask.memory_bytes or 0) <= (advice.ask.memory_limit_bytes or np.inf))
    assert advice.maturity == "waiting"
    for name, after in vars(applied(advice)).items():
        assert (after or 0) >= (getattr(advice.ask, name) or 0)


@quick
@given(histories, histories, contexts, st.randoms())
def test_order_and_repeats_of_digests_do_not_matter(one, other, context, random):
    digests = stored(one) + stored(other)
    assert advise(random.sample(digests * 2, 2 * len(digests)), context) == advise(digests, context)


@quick
@given(histories, contexts)
def test_every_number_is_positive_and_explained(samples, context):
    advice = advise(stored(samples), context)
    assert set(advice.reasons) == {name for name in NUMBERS if getattr(advice, name) is not None}
    assert all(getattr(advice, name) > 0 for name in advice.reasons)
    assert not {"nan", "inf"} & set(repr(advice).replace("=", " ").replace(",", " ").replace("%", " ").split())
