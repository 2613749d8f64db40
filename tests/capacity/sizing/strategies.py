"""Arbitrary history: any columns, gaps, intervals and overlaps."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from capacity.sizing.advice import Ask
from capacity.sizing.samples import COLUMNS, Run, Samples, merge
from capacity.units import DAY, GIB, HOUR, MIB
from tests.capacity.sizing.workloads import NOW

quick = settings(max_examples=80, derandomize=True, deadline=None, database=None)

_bytes = st.none() | st.integers(MIB, 16 * GIB)
_cores = st.none() | st.integers(1, 8000).map(lambda millicores: millicores / 1000)
asks = st.builds(Ask, _cores, _cores, _bytes, _bytes)


@st.composite
def _runs(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, step = draw(st.sampled_from([1, 2, 9, 200])), draw(st.sampled_from([HOUR, 5, 60, 300, DAY // 4]))
    first = NOW - rows * step - draw(st.integers(0, 30 * DAY))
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


histories = st.lists(_runs(), min_size=1, max_size=5).map(lambda parts: merge(parts).rounded())
