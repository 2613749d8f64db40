"""Stored history on whole UTC days."""

import numpy as np

from capacity.fleet.models import Workload
from capacity.fleet.workloads import environment_named
from capacity.history.days import add_samples, first_day_kept
from capacity.history.models import Series
from capacity.sizing.samples import Run, Samples, merge
from capacity.units import DAY


def workload_named(name, environment="prod", **fields):
    return Workload.objects.create(name=name, environment=environment_named(environment), kind="imported", **fields)


def times(days_ago, until_days_ago=0, step=3600):
    return np.arange(int((first_day_kept(0) - days_ago) * DAY), int((first_day_kept(0) - until_days_ago) * DAY), step)


def record(owner, time, *, step=3600, instances=("a",), **columns):
    values = {name: np.broadcast_to(value, len(time)).astype(float) for name, value in columns.items()}
    run, seconds = np.zeros(len(time), np.int64), np.full(len(time), step)
    series, _ = Series.objects.get_or_create(**{owner._meta.model_name: owner})
    add_samples(series.pk, merge([Samples([Run(key)], run, time, seconds, values) for key in instances]))
