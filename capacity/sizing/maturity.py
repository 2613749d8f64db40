"""How long a workload has been observed, and what that allows."""

import numpy as np

from capacity.sizing.advice import PROVISIONAL_AFTER_SECONDS, SHRINK_AFTER_SECONDS, Maturity
from capacity.sizing.tables import Table
from capacity.units import DAY, HOUR


def observed_seconds(hours: Table, column: str) -> int:
    """The time that this column's measurements span, less the gaps.

    A gap counts for an hour at most. If it ends with a start, the workload was only waiting for its next run,
    and it counts for up to a day, so that a nightly job matures as a service does.
    """
    measured = ~np.isnan(hours[column])
    if not measured.any():
        return 0
    since, until = hours["since"][measured], np.maximum.accumulate(hours["until"][measured])
    excused = np.where(hours["saw_start"][measured][1:], DAY, HOUR)
    return int(until[-1] - since[0] - np.maximum(since[1:] - until[:-1] - excused, 0).sum())


def maturity_after(seconds: int) -> Maturity:
    if seconds >= SHRINK_AFTER_SECONDS:
        return "ready"
    return "provisional" if seconds >= PROVISIONAL_AFTER_SECONDS else "waiting"
