"""How a workload fared, by its agents' samples."""

import time
from collections.abc import Iterator

import numpy as np

from capacity.fleet.models import Workload
from capacity.history.codec import decode_samples
from capacity.history.models import Segment
from capacity.history.reading import unsummarised_samples
from capacity.protocol import Vitals
from capacity.sizing.samples import Floats, Samples, merge
from capacity.units import DAY
from enforcement.agent.harm import STRAINS, SUSTAINED_SECONDS
from enforcement.changes.offers import advice_of

BEFORE_DAYS = 7
# A workload with this many samples shows its ways in fewer days.
ENOUGH_ROWS = 1_000_000
WHOLE_SHARE = 0.9  # of a minute, for its mean to count


def startup_seconds(workload: Workload) -> int:
    advice = advice_of(workload)
    seconds: int = advice.startup["seconds"] if advice and advice.startup else 0
    return seconds


def vitals_before(workload: Workload) -> Vitals:
    return vitals_since(workload, int(time.time()) - BEFORE_DAYS * DAY)


def vitals_since(workload: Workload, since: int, *, of_new_runs: bool = False) -> Vitals:
    """Every start counts as a restart here."""
    first, kills, settled_age = int(time.time()), 0, startup_seconds(workload)
    starts, strains = set(), dict.fromkeys(STRAINS, np.nan)
    for day in _days_backwards(workload, since):
        samples = day.take((_started_at(day) if of_new_runs else day.time) >= since)
        first = int(samples.time.min(initial=first))
        kills += int(np.nansum(samples.column("oom_kills")))
        starts |= {run.key for run in samples.runs if (run.started_at or 0) >= since}
        settled = samples.take(~(samples.time < _started_at(samples) + settled_age))
        strains = {name: np.fmax(level, _worst_minute(settled, name)) for name, level in strains.items()}
    levels = {name: None if np.isnan(level) else float(level) for name, level in strains.items()}
    return Vitals(int(time.time()) - first, kills, len(starts), **levels)


def _days_backwards(workload: Workload, since: int) -> Iterator[Samples]:
    latest, rows = unsummarised_samples(workload), 0  # first, since samples move from here to the segments
    for day in range(int(time.time()) // DAY, since // DAY - 1, -1):
        blobs = Segment.objects.filter(series__workload=workload, day=day).values_list("blob", flat=True)
        samples = merge([latest.take(latest.time // DAY == day), *map(decode_samples, blobs)])
        yield samples
        if (rows := rows + len(samples)) > ENOUGH_ROWS:
            return


def _started_at(samples: Samples) -> Floats:
    return np.array([run.started_at for run in samples.runs], np.float64)[samples.run]


def _worst_minute(samples: Samples, name: str) -> float:
    measured = samples.take(~np.isnan(samples.column(name)))
    minute = measured.time // SUSTAINED_SECONDS
    first = np.flatnonzero((np.diff(measured.run, prepend=-1) != 0) | (np.diff(minute, prepend=-1) != 0))
    seconds = np.add.reduceat(measured.seconds, first)
    means = np.add.reduceat(measured.column(name) * measured.seconds, first) / seconds
    return float(np.fmax.reduce(means[seconds >= WHOLE_SHARE * SUSTAINED_SECONDS], initial=np.nan))
