"""Kills and restarts, from counters that may exist only once they have counted something."""

import numpy as np

from capacity.prometheus.traces import Trace


def events(counter: Trace, pulse: Trace, *, is_new: bool) -> Trace:
    """How many each reading adds. Nomad drops a counter a minute after it last rose, and then begins again at 1."""
    if not counter.value.any():
        return counter.where(counter.value > 0)
    earlier_scrapes = np.searchsorted(pulse.time, counter.time)
    was_missing = earlier_scrapes[1:] > np.searchsorted(pulse.time, counter.time[:-1], "right")
    rise = np.diff(counter.value)
    added = np.where(was_missing | (rise < 0), counter.value[1:], rise)
    # What an old instance's counter holds when it is first seen was counted at some unknown time.
    first = counter.value[0] if is_new or earlier_scrapes[0] else 0
    added = np.concatenate([[first], added])
    return Trace(counter.time, added).where(added > 0)
