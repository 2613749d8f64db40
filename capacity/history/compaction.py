"""From uploads, which are by node, to segments, which are by workload."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

import numpy as np
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from capacity.fleet.workloads import workloads_named
from capacity.history.batches import HOST, samples_of
from capacity.history.codec import decode_batch, encode_days
from capacity.history.models import Segment, Series, Upload
from capacity.protocol import Track
from capacity.sizing.samples import Samples
from capacity.units import HOUR

# Bounds a round's memory, since decoded batches are some hundred times their stored size.
ROUND_BYTES = 4 * 2**20
ROUND_UPLOADS = 5000

Tracks = list[tuple[str, Track]]


def compaction_is_due() -> bool:
    """Waiting makes segments fewer and larger. Charts read the uploads meanwhile."""
    oldest = Upload.objects.order_by("id").values_list("received_at", flat=True).first()
    return oldest is not None and timezone.now() - oldest >= timedelta(seconds=settings.COMPACT_SECONDS)


def compact_round() -> int:
    """Gives the number of uploads compacted."""
    uploads = _oldest_uploads()
    segments = []
    for series, tracks in _tracks_by_series(uploads):
        samples = samples_of(tracks)
        due_at = _due_at(series, samples)
        segments += [
            Segment(series=series, day=day, due_at=due_at, blob=blob) for day, blob in encode_days(samples).items()
        ]
    # If another worker took the same uploads, both add segments, and merging drops the repeats.
    with transaction.atomic():
        Segment.objects.bulk_create(segments, batch_size=500)
        Upload.objects.filter(pk__in=[upload.pk for upload in uploads]).delete()
    return len(uploads)


def _oldest_uploads() -> list[Upload]:
    oldest = Upload.objects.select_related("node").only("node__name", "environment", "blob").order_by("id")
    uploads = list(oldest[:ROUND_UPLOADS])
    sizes = np.cumsum([len(upload.blob) for upload in uploads])
    return uploads[: np.searchsorted(sizes, ROUND_BYTES) + 1]


def _tracks_by_series(uploads: list[Upload]) -> list[tuple[Series, Tracks]]:
    by_name: dict[int, dict[str, Tracks]] = defaultdict(lambda: defaultdict(list))
    by_node: dict[int, Tracks] = defaultdict(list)
    for upload in uploads:
        batch = decode_batch(upload.blob)
        by_node[upload.node_id].append((upload.node.name, Track(HOST, batch.host)))
        for track in batch.tracks:
            by_name[upload.environment_id][track.task.workload].append((upload.node.name, track))
    by_workload: dict[int, Tracks] = {}
    for environment_id, named in by_name.items():
        workloads = workloads_named(environment_id, {name: tracks[0][1].task.kind for name, tracks in named.items()})
        by_workload |= {workloads[name].pk: tracks for name, tracks in named.items()}
    return _with_series("workload_id", by_workload) + _with_series("node_id", by_node)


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
