"""What history holds, in the form that a replay takes."""

import time
from collections.abc import Iterable, Mapping

import numpy as np

from capacity.fleet.models import Node, Workload
from capacity.history.models import Summary
from capacity.history.rollup import STORED_STEP_SECONDS
from capacity.packing.usage import Start, Usage
from capacity.planning.charts import CHARTS_AT_ONCE, STEPS_PER_DAY, read_charts
from capacity.recommendations.models import Recommendation
from capacity.units import DAY

REPLAYED = ("cpu_cores", "memory_peak_bytes")
OF_NODES = ("cpu_cores", "memory_mean_bytes")


def usage_of(workloads: Mapping[str, Workload], days: int = 14) -> Usage | None:
    """Up to the last summary of each. `None` if none of them has history in that time."""
    today, seconds_today = divmod(int(time.time()), DAY)
    row_of = {pk: row for row, pk in enumerate({workload.pk for workload in workloads.values()})}
    # By environment, since a query takes only so many ids.
    environments = {workload.environment_id for workload in workloads.values()}
    summaries = Summary.objects.filter(series__workload__environment__in=environments, day__range=(today - days, today))
    stored = summaries.values_list("series__workload", "day", "chart").iterator(CHARTS_AT_ONCE)
    wanted = (((row_of[pk], day - today + days), chart) for pk, day, chart in stored if pk in row_of)
    tables = np.full((len(REPLAYED), len(row_of), days + 1, STEPS_PER_DAY), np.nan, np.float32)
    for places, charts in read_charts(wanted, REPLAYED):
        for (row, day), use in zip(places, np.stack(list(charts.values.values()), axis=1), strict=True):
            np.fmax(tables[:, row, day], use, out=tables[:, row, day])  # a sealed day may have several summaries
    first = seconds_today // STORED_STEP_SECONDS + 1
    whole_days = tables.reshape(len(REPLAYED), len(row_of), (days + 1) * STEPS_PER_DAY)
    cpu, memory = whole_days[:, :, first : first + days * STEPS_PER_DAY]
    rows = {key: row_of[workload.pk] for key, workload in workloads.items()}
    since = (today - days) * DAY + first * STORED_STEP_SECONDS
    usage = Usage(rows, since, STORED_STEP_SECONDS, cpu, memory, _starts(workloads, environments))
    return usage if len(usage.steps) else None


def _starts(workloads: Mapping[str, Workload], environments: set[int]) -> dict[str, Start]:
    advice = Recommendation.objects.filter(workload__environment__in=environments).defer("reasons")
    by_workload = {each.workload_id: each for each in advice}
    return {key: _start(each, by_workload[each.pk]) for key, each in workloads.items() if each.pk in by_workload}


def _start(workload: Workload, advice: Recommendation) -> Start:
    """A start that was seen takes at least the usual use. Any other may take as much as the peak on record."""
    usual_cores, usual_bytes = workload.cpu_used_cores, workload.memory_used_bytes
    is_seen = advice.startup is not None or "startup_unseen" not in advice.findings
    spike = advice.startup or {"cpu_cores": usual_cores, "memory_bytes": usual_bytes}
    cores, amount = (spike["cpu_cores"], spike["memory_bytes"]) if is_seen else (None, None)
    return Start(
        None if cores is None else max(cores, usual_cores or 0),
        advice.memory_peak_bytes if amount is None else max(amount, usual_bytes or 0),
    )


def system_use(nodes: Iterable[Node]) -> dict[int, tuple[float, int]]:
    """Cores and bytes outside tasks, by node id, as last reported.

    That may be a busy moment, so it counts for no more than the whole node's median since yesterday began.
    """
    by_id = {node.pk: node for node in nodes}
    summaries = Summary.objects.filter(series__node__in=by_id, day__gte=int(time.time()) // DAY - 1)
    days: dict[int, list[np.ndarray]] = {pk: [] for pk in by_id}
    for ids, charts in read_charts(summaries.values_list("series__node", "chart"), OF_NODES):
        for pk, use in zip(ids, np.stack(list(charts.values.values()), axis=2), strict=True):
            days[pk].append(use[~np.isnan(use).any(axis=1)])
    return {pk: _outside_tasks(node, days[pk]) for pk, node in by_id.items()}


def _outside_tasks(node: Node, days: list[np.ndarray]) -> tuple[float, int]:
    of_tasks = np.nansum(np.array(list(node.readings.values()), float).reshape(-1, 2), axis=0)
    outside = np.array([node.cpu_used_cores or 0, node.memory_used_bytes or 0]) - of_tasks
    typical = np.median(np.concatenate(days), axis=0) if any(map(len, days)) else np.inf
    cores, amount = np.clip(outside, 0, typical).tolist()
    return cores, round(amount)
