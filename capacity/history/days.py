"""Rebuilding a series' days from their raw samples. Agents' data and imports both come through here."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from django.conf import settings
from django.db import transaction
from django.db.models import F

from capacity.fleet.models import Workload
from capacity.history.codec import decode_samples, encode_days
from capacity.history.models import Segment, Series, Summary
from capacity.history.rollup import STORED_STEP_SECONDS, roll_up
from capacity.sizing.digest import digest_days
from capacity.sizing.samples import Samples, merge
from capacity.units import DAY


@dataclass
class _Rebuilt:
    samples: Samples
    replaced: list[int]  # segment ids
    segments: list[Segment]
    summaries: list[Summary]


def first_day_kept(days: int) -> int:
    return int(time.time()) // DAY - days


def claim(series: Series) -> bool:
    """In a transaction: true if nobody has rewritten the series since it was read. Others then wait for the commit."""
    return bool(Series.objects.filter(pk=series.pk, revision=series.revision).update(revision=F("revision") + 1))


def summarise_series(series_id: int) -> None:
    """Merge and summarise the days that compaction has added to."""
    waiting = Segment.objects.filter(series=series_id, due_at__isnull=False)
    _rewrite(series_id, set(waiting.values_list("day", flat=True)), None)


def add_samples(series_id: int, samples: Samples) -> None:
    """Samples that are there already count once."""
    _rewrite(series_id, np.unique(samples.time // DAY).tolist(), samples)


def _rewrite(series_id: int, days: Collection[int], added: Samples | None) -> None:
    while days:
        series = Series.objects.get(pk=series_id)
        rebuilt = _rebuild(series, days, added)  # slow, so outside the transaction
        with transaction.atomic():
            if claim(series):
                _save(series, rebuilt)
                return


def _rebuild(series: Series, days: Collection[int], added: Samples | None) -> _Rebuilt:
    stored = dict(Segment.objects.filter(series=series, day__in=days).values_list("id", "blob"))
    parts = [decode_samples(blob) for blob in stored.values()]
    samples = added if added and not parts else merge([*parts, added] if added else parts)
    raw_from = first_day_kept(settings.RAW_DAYS)
    digests = digest_days(samples) if series.workload_id and samples else {}
    raw = encode_days(samples.take(samples.time >= raw_from * DAY))
    segments = [Segment(series_id=series.pk, day=day, blob=blob) for day, blob in raw.items()]
    summaries = [
        Summary(
            series_id=series.pk,
            day=day,
            sealed=day < raw_from,
            digest=digests[day].to_bytes() if digests else b"",
            chart=chart,
        )
        for day, chart in encode_days(roll_up(samples, STORED_STEP_SECONDS)).items()
    ]
    return _Rebuilt(samples, list(stored), segments, summaries)


def _save(series: Series, rebuilt: _Rebuilt) -> None:
    if not rebuilt.summaries:
        return
    earlier = Summary.objects.filter(series=series, day__in=[summary.day for summary in rebuilt.summaries])
    earlier.filter(sealed=False).delete()
    # An old file that is imported twice gives the same summaries twice.
    repeats = {
        (day, bytes(digest), bytes(chart)) for day, digest, chart in earlier.values_list("day", "digest", "chart")
    }
    Summary.objects.bulk_create(
        each for each in rebuilt.summaries if not (each.sealed and (each.day, each.digest, each.chart) in repeats)
    )
    Segment.objects.filter(pk__in=rebuilt.replaced).delete()
    Segment.objects.bulk_create(rebuilt.segments)
    _note_latest(series, rebuilt.samples)
    Workload.objects.filter(pk=series.workload_id or 0).update(revision=F("revision") + 1)


def _note_latest(series: Series, samples: Samples) -> None:
    end = datetime.fromtimestamp(int((samples.time + samples.seconds).max()), UTC)
    if series.last_sample_at is None or end >= series.last_sample_at:
        last_day = samples.time // DAY == samples.time.max() // DAY
        peak = np.fmax.reduce(samples.column("memory_peak_bytes")[last_day], initial=0)
        Series.objects.filter(pk=series.pk).update(last_sample_at=end, recent_peak_bytes=int(peak))
