"""Arbitrary history: any columns, gaps, intervals and overlaps."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from capacity.sizing.advice import Ask, Context, Tuning
from capacity.sizing.policies import POLICIES
from capacity.sizing.samples import COLUMNS, Run, Samples, merge
from capacity.units import DAY, GIB, HOUR, MIB
from tests.capacity.sizing.workloads import NOW

quick = settings(max_examples=80, derandomize=True, deadline=None, database=None)

_bytes = st.none() | st.integers(MIB, 16 * GIB)
_cores = st.none() | st.integers(1, 8000).map(lambda millicores: millicores / 1000)
asks = st.builds(Ask, _cores, _cores, _bytes, _bytes)
tunings = st.builds(Tuning, st.none() | st.integers(0, DAY), _cores, _cores, _bytes, _bytes)
contexts = st.builds(
    Context,
    now=st.just(NOW),
    oversubscription=st.booleans(),
    node_memory_bytes=_bytes,
    ask=st.none() | asks,
    policy=st.sampled_from(list(POLICIES)),
    tuning=st.just(Tuning()) | tunings,
    heap_bytes=st.none() | _bytes,
    scaling_target_ratio=st.none() | st.floats(0.1, 1),
)


@st.composite
def _runs(draw, days):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, step = draw(st.sampled_from([1, 2, 9, 200])), draw(st.sampled_from([HOUR, 5, 60, 300, DAY // 4]))
    first = NOW - rows * step - draw(st.integers(0, days * DAY))
    run = Run(
        draw(st.sampled_from("abc")),
        draw(st.sampled_from([first, None, first + 2, first - 50 * DAY])),
        draw(st.sampled_from([None, *"12345"])),
        lifetime_peak_bytes=draw(_bytes),
    )
    usual = {"cpu_cores", "memory_peak_bytes"}
    values = {}
    for name in sorted(usual ^ draw(st.sets(st.sampled_from(sorted(COLUMNS))))):
        top = (4 * GIB if name.endswith("bytes") else 1) * random.choice([0, 0.01, 1, 1])
        values[name] = top * random.random(rows) ** 3
        values[name][: random.integers(4)] = top
        values[name][random.random(rows) < random.choice([0, 0, 0.3, 1])] = np.nan
    return Samples([run], np.zeros(rows, np.int64), first + step * np.arange(rows), np.full(rows, step), values)


def _histories(days):
    return st.lists(_runs(days), min_size=1, max_size=5).map(lambda parts: merge(parts).rounded())


histories = _histories(30)  # within the balanced policy's window
long_histories = histories | _histories(200)
