"""A usage file into history, and on to advice."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np
from django.conf import settings
from django.db import transaction

from capacity.errors import UserError
from capacity.fleet.models import Kind, Workload
from capacity.fleet.workloads import workload_for_import
from capacity.history.days import add_samples, first_day_kept
from capacity.history.models import Series
from capacity.protocol import MAX_SECONDS_AHEAD
from capacity.recommendations.refreshing import largest_nodes, refresh_workload
from capacity.sizing.samples import Samples
from capacity.units import DAY
from capacity.usage.read import Usage


def ending_now(usage: Usage) -> Usage:
    return usage.shifted(int(time.time()) - usage.end_time)


def import_usage(usage: Usage) -> Iterator[int]:
    """After each workload, yields how many of its rows were too old to keep. It is safe to run again."""
    kept_from = first_day_kept(settings.HISTORY_DAYS) * DAY
    _check_dates(usage, kept_from)
    entries = list(usage)
    with transaction.atomic():  # a name that is ambiguous imports nothing
        workloads = [workload_for_import(entry.name, entry.environment) for entry in entries]
    node_memory = largest_nodes()
    for workload, entry in zip(workloads, entries, strict=True):
        samples = entry.samples.take(entry.samples.time >= kept_from)
        if samples:
            _import_workload(workload, samples)
        workload.refresh_from_db()
        refresh_workload(workload, node_memory.get(workload.environment_id))
        yield len(entry.samples) - len(samples)


def _check_dates(usage: Usage, kept_from: int) -> None:
    ends = f"The file ends on {datetime.fromtimestamp(usage.last_time, UTC):%Y-%m-%d at %H:%M} UTC"
    if usage.last_time > time.time() + MAX_SECONDS_AHEAD:
        raise UserError(f"{ends}, in the future. Give its times a zone, or shift it with --ending-now.")
    if usage.last_time < kept_from:
        raise UserError(f"{ends}, before the {settings.HISTORY_DAYS} days that are kept. Shift it with --ending-now.")


def _import_workload(workload: Workload, samples: Samples) -> None:
    series, _ = Series.objects.get_or_create(workload=workload)
    add_samples(series.pk, samples)
    ends = samples.time + samples.seconds
    if series.last_sample_at is None or ends.max() >= series.last_sample_at.timestamp():
        # No node counts these, so it has the instances that its history ends with.
        at_the_end = np.unique(samples.run[ends > samples.time.max()])
        Workload.objects.filter(pk=workload.pk, kind=Kind.IMPORTED).update(instance_count=len(at_the_end))
