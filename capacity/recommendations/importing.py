"""A usage file into history, and on to advice."""

import hashlib
import time
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np
from django.conf import settings
from django.db import transaction

from capacity.accounts import audit
from capacity.errors import UserError
from capacity.fleet.models import Kind, Workload
from capacity.fleet.workloads import workload_for_import
from capacity.history.days import add_samples, first_day_kept
from capacity.history.models import Series, Shift
from capacity.protocol import MAX_SECONDS_AHEAD
from capacity.recommendations.advising import largest_nodes
from capacity.recommendations.forgetting import forget_history
from capacity.recommendations.refreshing import refresh_workloads
from capacity.sizing.samples import Samples
from capacity.units import DAY
from capacity.usage.workloads import Usage, running_at


def ending_now(usage: Usage) -> Usage:
    """A file that was shifted before is shifted the same again, or its rows would count twice."""
    content = hashlib.sha256()
    for name, environment, samples in usage:
        content.update(repr((name, environment)).encode())
        for column in (samples.time, *samples.values.values()):
            content.update(np.ascontiguousarray(column).data)
    to_now = int(time.time()) - usage.end_time
    shift, _ = Shift.objects.get_or_create(content_hash=content.hexdigest(), defaults={"seconds": to_now})
    return usage.shifted(shift.seconds)


def import_usage(usage: Usage, *, replace: bool = False) -> Iterator[int]:
    """After each workload, yields how many of its rows were too old to keep. It is safe to run again."""
    kept_from = first_day_kept(settings.HISTORY_DAYS) * DAY
    _check_dates(usage, kept_from)
    entries = list(usage)
    with transaction.atomic():  # a name that is ambiguous imports nothing
        workloads = [workload_for_import(entry.name, entry.environment) for entry in entries]
    node_memory = largest_nodes()
    for workload, entry in zip(workloads, entries, strict=True):
        samples = entry.samples.take(entry.samples.time >= kept_from)
        if samples and replace:
            forget_history(audit.COMMAND_LINE, workload)
        if samples:
            import_samples(workload, samples, usage.last_time)
        refresh_workloads([workload.pk], node_memory)
        yield len(entry.samples) - len(samples)


def _check_dates(usage: Usage, kept_from: int) -> None:
    ends = f"The file ends on {datetime.fromtimestamp(usage.last_time, UTC):%Y-%m-%d at %H:%M} UTC"
    if usage.last_time > time.time() + MAX_SECONDS_AHEAD:
        raise UserError(f"{ends}, in the future. Give its times a zone, or shift it with --ending-now.")
    if usage.last_time < kept_from:
        raise UserError(f"{ends}, before the {settings.HISTORY_DAYS} days that are kept. Shift it with --ending-now.")


def import_samples(workload: Workload, samples: Samples, file_ends: int) -> None:
    series, _ = Series.objects.get_or_create(workload=workload)
    add_samples(series.pk, samples)
    if series.last_sample_at is None or (samples.time + samples.seconds).max() >= series.last_sample_at.timestamp():
        uncounted = Workload.objects.filter(pk=workload.pk, kind=Kind.IMPORTED)  # by any node
        uncounted.update(instance_count=running_at(samples, file_ends))
