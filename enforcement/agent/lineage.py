"""Tells one run of a task from the next, and what its cgroup had already counted before it."""

from typing import NamedTuple

from enforcement.agent.clock import boot_id
from enforcement.agent.names import digest
from enforcement.agent.series import YOUNG_SECONDS
from enforcement.agent.source import Source

# A cgroup that is older than its task by more than this may have held another.
_SET_UP_SECONDS = 60


class Past(NamedTuple):
    """How a source stood when it was last seen. Counters that are None are taken as they are found."""

    seen: float
    oom_kills: int | None = None
    peak_bytes: int | None = None
    # The run that was going on, if any.
    key: str | None = None
    started: float | None = None
    inherited_peak_bytes: int = 0


def begin_run(source: Source, founder: tuple[float, int] | None, past: Past | None, now: float) -> Past:
    """The run that a source now holds, given its oldest process."""
    started = founder[0] if founder else None
    if past and past.key and (started is None or started <= past.seen):
        return past
    key = digest(boot_id(), source.place, founder or now)
    if past:
        return Past(max(past.seen, started or 0), past.oom_kills, past.peak_bytes, key, started, past.peak_bytes or 0)
    if started is not None and now - started < YOUNG_SECONDS and source.age_seconds() < now - started + _SET_UP_SECONDS:
        return Past(started, 0, 0, key, started)
    return Past(now, key=key, started=started)
