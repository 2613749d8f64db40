"""From uploads, which are by node, to segments, which are by workload."""

from datetime import UTC, datetime, timedelta
from typing import TypeVar

import numpy as np
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from capacity.cluster.claims import ripe_tracks
from capacity.cluster.models import WaitingTrack
from capacity.fleet.workloads import workloads_named
from capacity.history.batches import samples_of
from capacity.history.codec import encode_days
from capacity.history.models import Segment, Series, Upload
from capacity.history.sorting import SortedTracks, Tracks, sort_tracks
from capacity.sizing.samples import Samples
from capacity.units import HOUR

# Bounds a round's memory, since decoded batches are some hundred times their stored size.
ROUND_BYTES = 4 * 2**20
ROUND_UPLOADS = 5000

Stored = TypeVar("Stored", Upload, WaitingTrack)


def compaction_is_due() -> bool:
    """Waiting makes segments fewer and larger. Charts read the uploads meanwhile."""
    oldest = Upload.objects.order_by("id").values_list("received_at", flat=True).first()
    is_old = oldest is not None and timezone.now() - oldest >= timedelta(seconds=settings.COMPACT_SECONDS)
    return is_old or ripe_tracks().exists()


def compact_round() -> int:
    """Gives the number of uploads compacted."""
    uploads, ripe = _oldest(Upload.objects.all()), _oldest(ripe_tracks())
    sorted_tracks = sort_tracks([*uploads, *ripe])
    segments = []
    for series, tracks in _by_series(sorted_tracks):
        samples = samples_of(tracks)
        due_at = _due_at(series, samples)
        segments += [
            Segment(series=series, day=day, due_at=due_at, blob=blob) for day, blob in encode_days(samples).items()
        ]
    # If another worker took the same uploads, both add segments, and merging drops the repeats.
    with transaction.atomic():
        Segment.objects.bulk_create(segments, batch_size=500)
        Upload.objects.filter(pk__in=[upload.pk for upload in uploads]).delete()
        WaitingTrack.objects.filter(pk__in=[each.pk for each in ripe]).delete()
        WaitingTrack.objects.bulk_create(sorted_tracks.waiting, batch_size=500)
    return len(uploads) + len(ripe)


def _oldest(rows: QuerySet[Stored]) -> list[Stored]:
    oldest = rows.select_related("node").only("node__name", "environment", "received_at", "blob").order_by("id")
    found = list(oldest[:ROUND_UPLOADS])
    sizes = np.cumsum([len(each.blob) for each in found])
    return found[: np.searchsorted(sizes, ROUND_BYTES) + 1]


def _by_series(sorted_tracks: SortedTracks) -> list[tuple[Series, Tracks]]:
    by_workload = sorted_tracks.by_workload
    for environment_id, named in sorted_tracks.by_name.items():
        workloads = workloads_named(environment_id, {name: each[0].track.task.kind for name, each in named.items()})
        for name, tracks in named.items():
            by_workload[workloads[name].pk] += tracks
    return _with_series("workload_id", by_workload) + _with_series("node_id", sorted_tracks.by_node)


def _with_series(owner: str, tracks: dict[int, Tracks]) -> list[tuple[Series, Tracks]]:
    known = {getattr(series, owner): series for series in Series.objects.filter(**{f"{owner}__in": list(tracks)})}
    for key in tracks.keys() - known.keys():
        known[key], _ = Series.objects.get_or_create(defaults=None, **{owner: key})
    return [(known[key], each) for key, each in tracks.items()]


def _due_at(series: Series, samples: Samples) -> datetime:
    """Each series is summarised at its own second of the hour, but at once if it is new or its advice may grow."""
    now = timezone.now()
    new_peak = (samples.column("memory_peak_bytes") > 1.05 * (series.recent_peak_bytes or 0)).any()
    if now - series.created_at < timedelta(hours=1) or new_peak or (samples.column("oom_kills") > 0).any():
        return now
    seconds = int(now.timestamp())
    return datetime.fromtimestamp(seconds + (series.pk * 613 - seconds) % HOUR, UTC)
