"""What all of an environment's workloads asked and used at each step of a day."""

from collections import Counter
from collections.abc import Iterator
from functools import reduce
from itertools import groupby

import msgspec
import numpy as np

from capacity.history.models import Summary
from capacity.packing.forecast import Measure, Resource
from capacity.packing.usage import Amounts
from capacity.planning.charts import CHARTS_AT_ONCE, STEPS_PER_DAY, Charts, read_charts
from capacity.sizing.blobs import pack, unpack
from capacity.sizing.samples import Floats

FORMAT_VERSION = 1
# The column of each, in the order of a day's rows. A CPU cap reserves nothing, so caps cannot run out.
TOTALS: dict[tuple[Resource, Measure], str] = {
    ("cpu", "asked"): "cpu_ask_cores",
    ("cpu", "used"): "cpu_cores",
    ("memory", "asked"): "memory_ask_bytes",
    ("memory", "used"): "memory_mean_bytes",
}


class DaySums(msgspec.Struct, array_like=True):
    packed: bytes
    steps_by_node: dict[int, int]  # in which it reported

    @property
    def totals(self) -> Floats:
        """A row for each of `TOTALS`, with NaN where no workload has a value."""
        return np.frombuffer(self.packed, "<f8").reshape(len(TOTALS), STEPS_PER_DAY)

    def to_bytes(self) -> bytes:
        return pack(FORMAT_VERSION, msgspec.msgpack.encode(self))

    @classmethod
    def from_bytes(cls, blob: bytes | memoryview) -> "DaySums":
        return msgspec.msgpack.decode(unpack(FORMAT_VERSION, blob), type=cls)


def sum_day(environment_id: int, day: int) -> DaySums:
    totals = np.zeros((len(TOTALS), STEPS_PER_DAY))
    is_known = np.zeros(totals.shape, bool)
    for amounts in _by_workload(environment_id, day):
        totals += np.fmax(amounts, 0)
        is_known |= ~np.isnan(amounts)
    return DaySums(np.where(is_known, totals, np.nan).astype("<f8").tobytes(), _steps_by_node(environment_id, day))


def _by_workload(environment_id: int, day: int) -> Iterator[Amounts]:
    summaries = Summary.objects.filter(series__workload__environment=environment_id, day=day).order_by("series_id")
    rows = summaries.values_list("series", "chart").iterator(CHARTS_AT_ONCE)
    batches = read_charts(rows, list(TOTALS.values()))
    by_summary = (each for ids, charts in batches for each in zip(ids, _of_all_instances(charts), strict=True))
    # A sealed day that was imported again has two summaries, and must not count twice.
    for _, of_series in groupby(by_summary, key=lambda each: each[0]):
        yield reduce(np.fmax, (amounts for _, amounts in of_series))


def _of_all_instances(charts: Charts) -> Amounts:
    return np.stack(list(charts.values.values()), axis=1) * charts.instances()[:, None]


def _steps_by_node(environment_id: int, day: int) -> dict[int, int]:
    rows = Summary.objects.filter(series__node__environment=environment_id, day=day).values_list(
        "series__node", "chart"
    )
    steps: Counter[int] = Counter()
    for ids, charts in read_charts(rows, []):
        for node_id, count in zip(ids, np.count_nonzero(charts.seconds, axis=1).tolist(), strict=True):
            steps[node_id] += count
    return dict(steps)
