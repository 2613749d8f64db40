"""Which stretch of time a page's charts show."""

import time
from dataclasses import replace

from django.utils import timezone

from capacity.fleet.models import GONE_AFTER, Node, Workload
from capacity.history.chart import Chart, chart_between
from capacity.history.freshness import newest_data_at
from capacity.history.reading import step_for
from capacity.units import DAY, MINUTE

SHORTEST_FIT, LONGEST_FIT = 2 * MINUTE, 7 * DAY


def end_of_history(owner: Workload | Node) -> int | None:
    """None while it goes on. Ranges count back from here, so that an old import is not an empty chart."""
    newest = newest_data_at(owner)
    return int(newest.timestamp()) if newest and timezone.now() - newest > GONE_AFTER else None


def latest_chart(owner: Workload | Node, seconds: int | None, end: int | None) -> Chart:
    """Without `seconds`, the last week, or all that there is of a shorter history."""
    end = end or int(time.time())
    chart = chart_between(owner, end - (seconds or LONGEST_FIT), end)
    return chart if seconds else _fitted(owner, chart)


def _fitted(owner: Workload | Node, chart: Chart) -> Chart:
    """A finer step shows more exactly where the data begins, so this narrows until the step stays."""
    span = chart.end - chart.time[0] if chart.time else 0
    start = max(chart.start, chart.end - max(span + span // 30, SHORTEST_FIT))
    if step_for(chart.end - start) == chart.step_seconds or not chart.time:
        return replace(chart, start=start)
    return _fitted(owner, chart_between(owner, start, chart.end))
