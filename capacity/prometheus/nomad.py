"""The series that Nomad's clients publish for their tasks."""

import re

import numpy as np

from capacity.prometheus.source import Identity, Readings, Scraped, Source, label, node_of, working_set
from capacity.prometheus.traces import STALE_SECONDS, Labels, Trace, combined, increases, quotient

_ALLOCS = "nomad_client_allocs_"
RSS, USAGE, CACHE, MAPPED, ASK, MAX = (
    f"{_ALLOCS}memory_{name}" for name in ("rss", "usage", "cache", "mapped_file", "allocated", "max_allocated")
)
PERCENT, TICKS, ASK_MHZ, THROTTLED = (
    f"{_ALLOCS}cpu_{name}" for name in ("total_percent", "total_ticks", "allocated", "throttled_periods")
)
KILLS, RESTARTS, LAUNCHES = (f"{_ALLOCS}{name}" for name in ("oom_killed", "restart", "running"))

_PERIODS_PER_SECOND = 10  # the kernel's default, since Nomad counts only the periods that were throttled
_CHILD = re.compile(r"/(?:periodic-\d+|dispatch-(?:.+-)?\d+-[0-9a-f]{8})$")


def task_key(alloc: str, task: str) -> str:
    return f"{alloc}/{task}"


def task_identity(alloc: str, namespace: str, job: str, group: str, task: str, node: str | None = None) -> Identity:
    parts = namespace, _CHILD.sub("", job), group, task
    return Identity(task_key(alloc, task), "/".join(parts) if all(parts) else None, node)


def _identify(labels: Labels) -> Identity | None:
    alloc, group, task = (label(labels, name) for name in ("alloc_id", "task_group", "task"))
    namespace, job = label(labels, "namespace") or "default", label(labels, "parent_id", "job")
    return task_identity(alloc, namespace, job, group, task, node_of(labels)) if alloc else None


def _read(scraped: Scraped) -> Readings:
    raw, stepped = scraped.raw, scraped.stepped
    return Readings(
        memory=working_set(raw[USAGE], raw[CACHE], raw[MAPPED], raw[RSS]),
        anonymous=raw[RSS],
        cpu_cores=Trace(raw[PERCENT].time, raw[PERCENT].value / 100),
        kills=raw[KILLS],
        restarts=raw[RESTARTS],
        launches=raw[LAUNCHES],
        cpu_throttled_ratio=_throttled_ratio(stepped[THROTTLED]),
        cpu_ask_cores=quotient(stepped[ASK_MHZ], _mhz_per_core(stepped[TICKS], stepped[PERCENT])),
        memory_ask_bytes=stepped[ASK],
        memory_limit_bytes=combined([stepped[ASK], stepped[MAX]]),
    )


def _mhz_per_core(ticks: Trace, percent: Trace) -> Trace:
    """As the task's node counts them. A scrape may fall between the two gauges' updates, so two steps must agree."""
    time, per_percent = quotient(ticks, percent)
    mhz = np.rint(100 * per_percent)
    return Trace(time, mhz).where(np.diff(mhz, prepend=np.nan) == 0)


def _throttled_ratio(periods: Trace) -> Trace:
    # A driver that does not measure it reports 0 too.
    counted = periods.where(periods.value > 0)
    elapsed = Trace(counted.time, counted.time * _PERIODS_PER_SECOND)
    return quotient(increases(counted, STALE_SECONDS), increases(elapsed, STALE_SECONDS))


NOMAD = Source(
    listed=[(PERCENT, RSS, USAGE)],
    selected_by=["alloc_id"],
    raw=[PERCENT, RSS, USAGE, CACHE, MAPPED, KILLS, RESTARTS, LAUNCHES],
    stand_ins={},
    stepped=[ASK, MAX, ASK_MHZ, TICKS, PERCENT, THROTTLED],
    identify=_identify,
    read=_read,
)
