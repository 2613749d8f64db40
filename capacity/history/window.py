"""Which stretch of time a page's charts show."""

import time
from bisect import bisect_left, bisect_right
from dataclasses import replace

from django.utils import timezone

from capacity.fleet.models import GONE_AFTER, Node, Workload
from capacity.history.chart import Chart, chart_between
from capacity.history.freshness import newest_data_at
from capacity.history.reading import step_for
from capacity.units import DAY, HOUR, MINUTE

SHORTEST_FIT, LONGEST_FIT = 2 * MINUTE, 7 * DAY


def end_of_history(owner: Workload | Node) -> int | None:
    """None while it goes on. Ranges count back from here, so that an old import is not an empty chart."""
    newest = newest_data_at(owner)
    return int(newest.timestamp()) if newest and timezone.now() - newest > GONE_AFTER else None


def latest_chart(owner: Workload | Node, seconds: int | None, end: int | None) -> Chart:
    """Without `seconds`, the last week, or all that there is of a shorter history."""
    end = end or int(time.time())
    if seconds:
        return chart_to_the_edges(owner, end - seconds, end)
    return _fitted(owner, chart_between(owner, end - LONGEST_FIT, end))


def chart_to_the_edges(owner: Workload | Node, start: int, end: int) -> Chart:
    """With the nearest point beyond each edge, without which a line would stop short as if at a gap."""
    chart = chart_between(owner, start, end, beyond_seconds=HOUR)
    kept = slice(max(bisect_right(chart.time, start) - 1, 0), bisect_left(chart.time, end) + 1)
    times = chart.time[kept]
    return Chart(
        start,
        end,
        chart.step_seconds,
        times,
        {name: values[kept] for name, values in chart.columns.items()},
        sorted(set(chart.starts).intersection(times)),
        sorted(set(chart.oom_kills).intersection(times)),
    )


def _fitted(owner: Workload | Node, chart: Chart) -> Chart:
    """A finer step shows more exactly where the data begins, so this narrows until the step stays."""
    span = chart.end - chart.time[0] if chart.time else 0
    start = max(chart.start, chart.end - max(span + span // 30, SHORTEST_FIT))
    if step_for(chart.end - start) == chart.step_seconds or not chart.time:
        return replace(chart, start=start)
    return _fitted(owner, chart_between(owner, start, chart.end))
