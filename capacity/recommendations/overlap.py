"""Keeping scraped rows out of the time that an agent or a file has already told of."""

from collections.abc import Collection

import numpy as np

from capacity.fleet.models import Workload
from capacity.history.codec import decode_samples
from capacity.history.models import Segment, Summary
from capacity.history.rollup import STORED_STEP_SECONDS
from capacity.sizing.samples import Samples, merge
from capacity.sizing.tables import Mask


def without_overlap(workload: Workload, day: int, scraped: Samples, nodes: Collection[str | None]) -> Samples:
    """`nodes` are all that Prometheus has for the workload. Any other may be one of them by another name."""
    stored = _unscraped(workload, day)
    if not stored:
        return scraped
    stored_on, scraped_on = _hosts(stored), _hosts(scraped)
    is_repeat = np.zeros(len(scraped), bool)
    hosts = {_host(node) for node in nodes if node}
    for host in hosts & set(stored_on):
        is_repeat |= (scraped_on == host) & _overlaps(scraped, stored.take(stored_on == host))
    if unplaced := stored.take(~np.isin(stored_on, list(hosts))):
        is_repeat |= _overlaps(scraped, unplaced) & ~_is_worse(scraped, stored)
    return scraped.take(~is_repeat)


def _unscraped(workload: Workload, day: int) -> Samples:
    raw = Segment.objects.filter(series__workload=workload, day=day).values_list("blob", flat=True)
    charts = Summary.objects.filter(series__workload=workload, day=day, sealed=True).values_list("chart", flat=True)
    parts = [*map(decode_samples, raw), *(_as_rows(decode_samples(chart)) for chart in charts)]
    return merge([part.take(np.isnan(part.column("scraped"))) for part in parts])


def _as_rows(chart: Samples) -> Samples:
    seconds = np.fmax(chart.column("span_seconds"), STORED_STEP_SECONDS).astype(np.int64)
    return Samples(chart.runs, chart.run, chart.time, seconds, chart.values)


def _host(node: str | None) -> str:
    name = (node or "").lower()
    return name if name.replace(".", "").isdecimal() else name.partition(".")[0]


def _hosts(samples: Samples) -> np.typing.NDArray[np.str_]:
    return np.array([_host(run.node) for run in samples.runs], np.str_)[samples.run]


def _overlaps(rows: Samples, others: Samples) -> Mask:
    order = np.argsort(others.time)
    reached = np.maximum.accumulate(np.concatenate([[0], (others.time + others.seconds)[order]]))
    overlaps: Mask = reached[np.searchsorted(others.time[order], rows.time + rows.seconds)] > rows.time
    return overlaps


def _is_worse(rows: Samples, stored: Samples) -> Mask:
    """A peak or a kill that is not on record must be another instance's, and is worth a minute counted twice."""
    is_worse = np.zeros(len(rows), bool)
    for name in ("memory_peak_bytes", "oom_kills"):
        is_worse |= rows.column(name) > np.fmax.reduce(stored.column(name), initial=0)
    return is_worse
