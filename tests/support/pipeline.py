"""What the Celery workers do, one step at a time."""

import numpy as np
from django.utils import timezone

from capacity.history import tasks as history_tasks
from capacity.history.compaction import compact_round
from capacity.history.days import add_samples
from capacity.history.models import Segment, Series
from capacity.recommendations import tasks as recommendation_tasks
from capacity.sizing.samples import Run, Samples
from capacity.units import DAY, MIB
from tests.support.fake_node import ago


def summarise_everything():
    while compact_round():
        pass
    Segment.objects.filter(due_at__isnull=False).update(due_at=timezone.now())
    history_tasks.summarise()


def advise_everything():
    summarise_everything()
    recommendation_tasks.refresh()


def steady_history(days, *, memory=100 * MIB, ended_ago=3600, key="past"):
    """One instance at five minutes, seen from its start."""
    time = np.arange(ago(ended_ago + days * DAY), ago(ended_ago), 300)
    values = {"cpu_cores": np.full(len(time), 0.5), "memory_peak_bytes": np.full(len(time), float(memory))}
    return Samples([Run(key, int(time[0]))], np.zeros(len(time), np.int64), time, np.full(len(time), 300), values)


def give_history(workload, samples):
    add_samples(Series.objects.get_or_create(workload=workload)[0].pk, samples)
    recommendation_tasks.refresh()
