"""Prometheus's history into ours, and on to advice. It can be stopped at any moment and run again."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import dropwhile

from django.conf import settings
from django.db import transaction
from django.db.models import Max

from capacity.accounts import audit
from capacity.errors import UserError
from capacity.fleet.models import Kind, Workload
from capacity.fleet.workloads import workload_for_import
from capacity.history.compaction import compact_round
from capacity.history.days import first_day_kept
from capacity.history.models import ScrapedSpan, Upload
from capacity.prometheus.listing import Listing
from capacity.prometheus.queries import Window
from capacity.prometheus.reader import TRAIL_SECONDS, Reader, WorkloadDay
from capacity.prometheus.runs import Mark
from capacity.prometheus.traces import STEP_SECONDS
from capacity.protocol import MAX_NAME_LENGTH
from capacity.recommendations.advising import largest_nodes
from capacity.recommendations.forgetting import forget_history
from capacity.recommendations.importing import import_samples
from capacity.recommendations.overlap import without_overlap
from capacity.recommendations.refreshing import outdated_workloads, refresh_workloads
from capacity.sizing.policies import POLICIES
from capacity.units import DAY, HOUR

_LONGEST_WINDOW_DAYS = max(policy.window_days for policy in POLICIES.values())
_KEYS_PER_QUERY = 500
_UNNAMED = "Their labels give no usable name. For Nomad's containers, set the Docker driver's extra_labels."


@dataclass
class Backfill:
    reader: Reader
    environment: str | None = None
    days: int | None = None
    replace: bool = False

    rows: int = 0
    repeated_rows: int = 0  # that an agent or a file had told of
    names: set[str] = field(default_factory=set)  # of the workloads that Prometheus has
    added_to: set[str] = field(default_factory=set)
    unnamed: set[str] = field(default_factory=set)
    _forgotten: set[str] = field(default_factory=set)
    _due: list[Window] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.environment and not (self.environment.isprintable() and len(self.environment) <= MAX_NAME_LENGTH):
            raise UserError(f"--environment takes a name of at most {MAX_NAME_LENGTH} printable characters.")

    def find_first_day(self) -> None:
        count = min(self.days or _LONGEST_WINDOW_DAYS, settings.HISTORY_DAYS)
        self._due = list(dropwhile(lambda day: not self._list(day).workloads, _days_until_now(count)))
        if not self._due:
            raise UserError(self._nothing_found(count))

    def fetch(self) -> Iterator[tuple[float, int]]:
        """After `find_first_day`. Yields how many days are done, and of how many."""
        _compact_uploads()
        ScrapedSpan.objects.filter(until__lt=first_day_kept(settings.HISTORY_DAYS) * DAY).delete()
        for done, day in enumerate(self._due):
            listing = self._list(day)
            if self.replace:
                self._forget(listing)
            for share in self._fetch_day(listing, day):
                yield done + share, len(self._due)

    def advise(self) -> Iterator[tuple[int, int]]:
        """Also for the workloads of a run that was stopped. Yields how many are done, and of how many."""
        workloads = (
            Workload.objects.filter(environment__name=self.environment) if self.environment else Workload.objects
        )
        ids = {pk for pk, name in workloads.values_list("pk", "name") if name in self.names}
        _retire_stopped(ids)
        due = sorted(ids.intersection(outdated_workloads().values_list("pk", flat=True)))
        node_memory = largest_nodes()
        for done, pk in enumerate(due, 1):
            refresh_workloads([pk], node_memory)
            yield done, len(due)

    def notes(self) -> Iterator[str]:
        if self.repeated_rows:
            yield f"Left out {self.repeated_rows:,} rows for times that an agent or a file has already told of."
        if self.unnamed:
            yield f"Instances left out: {len(self.unnamed):,}. {_UNNAMED}"

    def _list(self, day: Window) -> Listing:
        listing = self.reader.listing(day)
        self.names |= listing.workloads.keys()
        self.unnamed |= listing.unnamed
        return listing

    def _forget(self, listing: Listing) -> None:
        for name in listing.workloads.keys() - self._forgotten:
            forget_history(audit.COMMAND_LINE, self._workload(name))
            self._forgotten.add(name)

    def _fetch_day(self, listing: Listing, day: Window) -> Iterator[float]:
        spans = self._spans(listing, day)
        marks = {key: Mark(*(getattr(span, name) for name in Mark._fields)) for key, span in spans.items()}
        for done, read in enumerate(self.reader.read(listing, day, marks)):
            if read.samples:
                workload = self._workload(read.name)
                self._store(workload, read, listing, day)
                # If it stops just here, the same rows come again, and history counts them once.
                _extend_spans(workload, read, spans, day)
            yield done / len(listing.workloads)
        yield 1

    def _spans(self, listing: Listing, day: Window) -> dict[str, ScrapedSpan]:
        """For each instance, the one that reaches furthest of those that have begun by this day."""
        keys = [each.identity.key for instances in listing.workloads.values() for each in instances]
        begun = ScrapedSpan.objects.filter(since__lte=day.start).order_by("until")
        if self.environment:
            begun = begun.filter(workload__environment__name=self.environment)
        chunks = (keys[start : start + _KEYS_PER_QUERY] for start in range(0, len(keys), _KEYS_PER_QUERY))
        return {span.key: span for chunk in chunks for span in begun.filter(key__in=chunk)}

    def _workload(self, name: str) -> Workload:
        try:
            return workload_for_import(name, self.environment)
        except UserError:
            raise UserError(f"{name!r} exists in several environments. Say which with --environment.") from None

    def _store(self, workload: Workload, read: WorkloadDay, listing: Listing, day: Window) -> None:
        nodes = {each.identity.node for each in listing.workloads[read.name]}
        if samples := without_overlap(workload, day.start // DAY, read.samples, nodes):
            import_samples(workload, samples, int(samples.time.max()))
            self.added_to.add(read.name)
        self.rows += len(samples)
        self.repeated_rows += len(read.samples) - len(samples)

    def _nothing_found(self, days: int) -> str:
        if self.unnamed:
            return f"Prometheus has series, but of no workload. {_UNNAMED}"
        metrics = " or ".join(source.listed[0][0] for source in self.reader.sources)
        hint = "Check --selector." if self.reader.matchers else "Does it scrape Nomad's task metrics, or cAdvisor?"
        return f"Prometheus has no {metrics} series of any workload in the last {days} day{'s' * (days != 1)}. {hint}"


def _days_until_now(count: int) -> list[Window]:
    end = (int(time.time()) - TRAIL_SECONDS) // STEP_SECONDS * STEP_SECONDS
    return [Window(start, min(start + DAY, end)) for start in range(first_day_kept(count) * DAY, end, DAY)]


def _compact_uploads() -> None:
    """What agents have sent so far must be where `without_overlap` looks."""
    last = Upload.objects.aggregate(last=Max("id"))["last"] or 0
    while Upload.objects.filter(id__lte=last).exists():
        compact_round()


@transaction.atomic
def _extend_spans(workload: Workload, read: WorkloadDay, spans: dict[str, ScrapedSpan], day: Window) -> None:
    adjoining = {key: spans[key] for key in read.marks if key in spans and spans[key].until >= day.start}
    ScrapedSpan.objects.filter(pk__in=[span.pk for span in adjoining.values()]).delete()
    ScrapedSpan.objects.bulk_create(
        ScrapedSpan(
            workload=workload, key=key, since=adjoining[key].since if key in adjoining else day.start, **mark._asdict()
        )
        for key, mark in read.marks.items()
    )


def _retire_stopped(ids: set[int]) -> None:
    """A workload that no node counts, and whose series ended well before the others', has no instances."""
    ends = {pk: end for pk, end in Workload.objects.values_list("pk", "series__last_sample_at") if end and pk in ids}
    latest = max(ends.values(), default=datetime.now(UTC))
    stopped = [pk for pk, end in ends.items() if (latest - end).total_seconds() > HOUR]
    Workload.objects.filter(pk__in=stopped, kind=Kind.IMPORTED).update(instance_count=0)
