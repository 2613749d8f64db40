"""The readings of some instances of one source."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from capacity.prometheus.listing import Instance
from capacity.prometheus.promql import one_of, selector
from capacity.prometheus.queries import Found, Queries, Window
from capacity.prometheus.source import Readings, Scraped
from capacity.prometheus.traces import EMPTY, Trace, combined, stitched

# Of these, every copy's readings count, so that none's peak is lost.
_HIGHEST = {"memory", "anonymous", "stated_start"}

Copy = tuple[tuple[str, str], ...]  # its labels


def fetch_readings(
    queries: Queries, instances: Sequence[Instance], matchers: Sequence[str], window: Window
) -> dict[str, Readings]:
    source = instances[0].source
    matchers = [*matchers, *_matchers_for(instances)]
    copies: dict[Copy, Scraped] = {}

    def add(metrics: Sequence[str], *, raw: bool) -> None:
        for metric in metrics:
            found = (queries.raw if raw else queries.stepped)(selector(metric, matchers), window)
            for copy, trace in _over_all_cpus(found):
                scraped = copies.setdefault(copy, Scraped(dict(copy)))
                (scraped.raw if raw else scraped.stepped)[metric] = trace

    add(source.raw, raw=True)
    for metric, stand_ins in source.stand_ins.items():
        if not copies or any(metric not in scraped.raw for scraped in copies.values()):
            add(stand_ins, raw=True)
    add(source.stepped, raw=False)
    by_key = defaultdict(list)
    for _, scraped in sorted(copies.items()):
        if identity := source.identify(scraped.labels):
            by_key[identity.key].append(source.read(scraped))
    return {key: _as_one(readings) for key, readings in by_key.items()}


def _matchers_for(instances: Sequence[Instance]) -> Iterator[str]:
    for name in instances[0].source.selected_by:
        yield one_of(name, (value for instance in instances for value in instance.label_values[name]))


def _over_all_cpus(found: Found) -> Iterator[tuple[Copy, Trace]]:
    by_cpu: dict[Copy, dict[str, Trace]] = defaultdict(dict)
    for labels, trace in found:
        by_cpu[tuple(pair for pair in labels.items() if pair[0] != "cpu")][labels.get("cpu", "total")] = trace
    for copy, traces in by_cpu.items():
        total = traces.pop("total", EMPTY)
        yield copy, stitched([total, combined(list(traces.values()), np.add)]) if traces else total


def _as_one(copies: Sequence[Readings]) -> Readings:
    """A pair of servers, two scrape jobs or a change of labels each give one instance several series."""
    return Readings._make(
        (combined if name in _HIGHEST else stitched)(traces)
        for name, traces in zip(Readings._fields, zip(*copies, strict=True), strict=True)
    )
