"""A server's history, a day and a workload at a time."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from capacity.prometheus.fetching import fetch_readings
from capacity.prometheus.listing import Instance, Listing, list_instances
from capacity.prometheus.queries import Queries, Window
from capacity.prometheus.rows import rows_of
from capacity.prometheus.runs import Life, Mark
from capacity.prometheus.source import Readings, Source
from capacity.prometheus.traces import STALE_SECONDS
from capacity.prometheus.witness import Witness
from capacity.sizing.samples import Samples, merge

# Bounds the readings held at once, here and in the server: at 15 s, a day of these is 576,000 for each metric.
BATCH_SERIES = 100
# Readings on both sides of a window make its rows the same wherever an import is cut.
LEAD_SECONDS, TRAIL_SECONDS = 2 * STALE_SECONDS, STALE_SECONDS


class WorkloadDay(NamedTuple):
    name: str
    samples: Samples
    marks: dict[str, Mark]  # by instance


class _Read(NamedTuple):
    instance: Instance
    samples: Samples
    mark: Mark


class Reader(NamedTuple):
    queries: Queries
    sources: Sequence[Source]
    matchers: Sequence[str]

    def listing(self, day: Window) -> Listing:
        return list_instances(self.queries, self.sources, self.matchers, day)

    def read(self, listing: Listing, day: Window, marks: Mapping[str, Mark]) -> Iterator[WorkloadDay]:
        """What follows each instance's mark. A workload's day comes whole, so that it gets one digest."""
        instances = [each for _, own in sorted(listing.workloads.items()) for each in own]
        due = [each for each in instances if _unread(each, day, marks).start < day.end]
        witness = Witness(self.queries, _with_context(day))
        read = (each for batch in _batches(due) for each in self._read_batch(batch, day, marks, witness))
        for name, group in groupby(read, lambda each: each.instance.identity.workload or ""):
            own = list(group)
            samples = merge([each.samples for each in own]).rounded()
            yield WorkloadDay(name, samples, {each.instance.identity.key: each.mark for each in own})

    def _read_batch(
        self, batch: Sequence[Instance], day: Window, marks: Mapping[str, Mark], witness: Witness
    ) -> Iterator[_Read]:
        found: dict[str, Readings] = {}
        for source in self.sources:
            if own := [each for each in batch if each.source is source]:
                window = _with_context(min(_unread(each, day, marks) for each in own))
                readings = fetch_readings(self.queries, own, self.matchers, window)
                found |= {key: readings[key] for each in own if (key := each.identity.key) in readings}
        for instance in batch:
            key = instance.identity.key
            life = Life(instance, found.pop(key, Readings()), marks.get(key), witness)
            if life.pulse.time.size and life.pulse.time[0] < day.end:
                yield _Read(instance, rows_of(life, _unread(instance, day, marks)), life.mark_at(day.end))


def _unread(instance: Instance, day: Window, marks: Mapping[str, Mark]) -> Window:
    mark = marks.get(instance.identity.key)
    return Window(max(day.start, mark.until) if mark else day.start, day.end)


def _with_context(window: Window) -> Window:
    return Window(window.start - LEAD_SECONDS, window.end + TRAIL_SECONDS)


def _batches(instances: Sequence[Instance]) -> Iterator[list[Instance]]:
    batch: list[Instance] = []
    series_count = 0
    for instance in instances:
        if batch and series_count + instance.series_count > BATCH_SERIES:
            yield batch
            batch, series_count = [], 0
        batch.append(instance)
        series_count += instance.series_count
    if batch:
        yield batch
