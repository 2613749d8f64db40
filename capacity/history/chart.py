"""What a chart draws, as plain lists."""

import time
from dataclasses import dataclass

import numpy as np

from capacity.fleet.models import Node, Workload
from capacity.history.reading import step_for, use_between
from capacity.sizing.samples import COLUMNS, Floats
from capacity.units import DAY, HOUR, MINUTE

RANGES = {
    "15m": 15 * MINUTE,
    "1h": HOUR,
    "6h": 6 * HOUR,
    "24h": DAY,
    "7d": 7 * DAY,
    "30d": 30 * DAY,
    "90d": 90 * DAY,
    "400d": 400 * DAY,
}


@dataclass
class Chart:
    """Means are of one instance, and peaks are the highest of any. A gap is a point at which every column is null."""

    start: int
    end: int
    step_seconds: int
    time: list[int]
    columns: dict[str, list[float | None]]  # those that were measured
    starts: list[int]
    oom_kills: list[int]  # when


def recent_chart(owner: Workload | Node, seconds: int) -> Chart:
    now = int(time.time())
    return chart_between(owner, now - seconds, now)


def chart_between(owner: Workload | Node, start: int, end: int, beyond_seconds: int = 0) -> Chart:
    step = step_for(end - start)
    use = use_between(owner, start - beyond_seconds, end + beyond_seconds, step)
    reach = np.maximum(use.column("span_seconds"), step).astype(np.int64)
    # Half an interval's slack lets clocks jitter, while one missing sample is a gap.
    after_gap = np.flatnonzero(np.diff(use.time) > 1.5 * reach[:-1] + np.where(reach[:-1] > step, step, 0)) + 1
    return Chart(
        start,
        end,
        step,
        np.insert(use.time, after_gap, (use.time + reach)[after_gap - 1]).tolist(),
        {name: _plain(np.insert(use.values[name], after_gap, np.nan)) for name in COLUMNS if name in use.values},
        use.time[use.column("starts") > 0].tolist(),
        use.time[use.column("oom_kills") > 0].tolist(),
    )


def _plain(values: Floats) -> list[float | None]:
    return [None if value != value else value for value in values.round(4).tolist()]
