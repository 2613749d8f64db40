"""Use over a stretch of time, from wherever it is at the moment: uploads, raw segments or daily charts."""

from collections.abc import Iterator

import numpy as np
from django.db.models import Q

from capacity.cluster.models import Allocation, WaitingTrack
from capacity.fleet.models import Instance, Kind, Node, Workload
from capacity.history.batches import HOST, Sourced, samples_of
from capacity.history.codec import decode_batch, decode_samples
from capacity.history.models import Segment, Summary, Upload
from capacity.history.rollup import STORED_STEP_SECONDS, roll_up
from capacity.history.sorting import Tracks, sort_tracks
from capacity.protocol import Track
from capacity.sizing.samples import Samples, merge
from capacity.units import DAY, HOUR, MINUTE

MAX_POINTS = 1000
# Each divides a day, and from five minutes on is a multiple of the stored step.
STEPS = [5, 15, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 12 * HOUR, DAY]


def step_for(seconds: int) -> int:
    return next((step for step in STEPS if seconds <= step * MAX_POINTS), DAY)


def use_between(owner: Workload | Node, start: int, end: int, step_seconds: int) -> Samples:
    """Rolled up as `roll_up` does. Days whose raw samples have expired have no finer step than five minutes."""
    # Read in the order that data moves in, so that none slips past between two queries.
    uploaded = samples_of(list(_uploaded_tracks(owner)))
    owned = Q(series__workload=owner) if isinstance(owner, Workload) else Q(series__node=owner)
    in_range = owned & Q(day__range=(start // DAY, end // DAY))
    segments = Segment.objects.filter(in_range)
    if step_seconds >= STORED_STEP_SECONDS:
        unsummarised = segments.filter(due_at__isnull=False).values("day")
        segments = segments.filter(Q(day__in=unsummarised) | Q(day__in=np.unique(uploaded.time // DAY).tolist()))
    raw = merge([uploaded, *map(decode_samples, segments.values_list("blob", flat=True))])
    read_raw = Q(day__in=np.unique(raw.time // DAY).tolist(), sealed=False)
    charts = Summary.objects.filter(in_range).exclude(read_raw).values_list("chart", flat=True)
    points = merge([roll_up(raw, min(step_seconds, STORED_STEP_SECONDS)), *map(decode_samples, charts)])
    rolled = roll_up(points, step_seconds)
    return rolled.take((rolled.time + step_seconds > start) & (rolled.time <= end))


def unsummarised_samples(workload: Workload) -> Samples:
    """Those that no digest holds yet."""
    uploaded = samples_of(list(_uploaded_tracks(workload)))
    waiting = Segment.objects.filter(series__workload=workload, due_at__isnull=False).values_list("blob", flat=True)
    return merge([uploaded, *map(decode_samples, waiting)])


def _uploaded_tracks(owner: Workload | Node) -> Iterator[Sourced]:
    if isinstance(owner, Node):
        for blob in Upload.objects.filter(node=owner).values_list("blob", flat=True):
            yield Sourced(owner.name, Track(HOST, decode_batch(blob).host))
    elif owner.kind == Kind.NOMAD:
        yield from _nomad_tracks(owner)
    else:
        nodes = Instance.objects.filter(workload=owner).values("node")
        uploads = Upload.objects.filter(node__in=nodes, environment=owner.environment_id)
        for node_name, blob in uploads.values_list("node__name", "blob"):
            tracks = decode_batch(blob).tracks
            yield from (Sourced(node_name, track) for track in tracks if track.task.workload == owner.name)


def _nomad_tracks(workload: Workload) -> Tracks:
    allocations = Allocation.objects.filter(job__tasks__workload=workload)
    ran_it = Q(node__in=Instance.objects.filter(workload=workload).values("node"))
    uploads = Upload.objects.filter(ran_it | Q(node__in=allocations.values("client__agent")))
    waiting = WaitingTrack.objects.filter(allocation__in=allocations.values("nomad_id"))
    stored: list[Upload | WaitingTrack] = [
        *uploads.select_related("node").defer("node__readings"),
        *waiting.select_related("node").defer("node__readings"),
    ]
    return sort_tracks(stored, link=False).by_workload[workload.pk]
