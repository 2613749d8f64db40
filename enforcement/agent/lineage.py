"""Tells one run of a task from the next, and what its cgroup had already counted before it."""

from typing import NamedTuple

from enforcement.agent import processes
from enforcement.agent.clock import boot_id
from enforcement.agent.names import digest
from enforcement.agent.series import YOUNG_SECONDS
from enforcement.agent.source import Source

# A cgroup that is older than its task by more than this may have held another.
_SET_UP_SECONDS = 60
# A mean over more time than this would hide the burst of a start.
_MAX_UNSEEN_CPU_SECONDS = 15
# Processes count their CPU time in ticks, and a helper that has left takes its share with it.
_CPU_SLACK_SECONDS = 0.25


class Past(NamedTuple):
    """How a source stood when it was last seen. Counters that are None are taken as they are found."""

    seen: float
    oom_kills: int | None = None
    peak_bytes: int | None = None
    # The run that was going on, if any.
    key: str | None = None
    started: float | None = None
    inherited_peak_bytes: int = 0
    freed_bytes: int | None = None
    cpu_mark: tuple[float, float] | None = None  # the counter before the run, and when it stood there


def unused(seen: float) -> Past:
    """A cgroup that was made after this time."""
    return Past(seen, 0, 0, freed_bytes=0, cpu_mark=(0, seen))


def begin_run(source: Source, founder: tuple[float, int] | None, past: Past | None, now: float, scanned: float) -> Past:
    """The run that a source now holds, given its oldest process and the time of the scan before this one."""
    started = founder[0] if founder else None
    if past and past.key and (started is None or started <= past.seen):
        return past
    key = digest(boot_id(), source.place, founder or now)
    if past:
        seen = max(past.seen, started or 0)
        return past._replace(seen=seen, key=key, started=started, inherited_peak_bytes=past.peak_bytes or 0)
    if started is not None and now - started < YOUNG_SECONDS and source.age_seconds() < now - started + _SET_UP_SECONDS:
        return unused(max(started, scanned))._replace(key=key, started=started)
    return Past(now, key=key, started=started)


def cpu_origin(run: Past, counter: float | None, members: set[int], now: float) -> tuple[float, float] | None:
    """The counter and the time from which a run's CPU can be counted, if they are known."""
    if counter is None or run.cpu_mark is None:
        return None
    before, since = run.cpu_mark[0], max(run.cpu_mark[1], run.started or 0)
    used = counter - before
    # What the members cannot have used is a predecessor's, from a time that nobody knows.
    is_own = 0 <= used <= processes.cpu_seconds(members) + _CPU_SLACK_SECONDS if members else used > 0
    return (before, since) if is_own and now - since <= _MAX_UNSEEN_CPU_SECONDS else None
