"""A step up that no version announced. It would take a day or more to move a quantile, so it is looked for itself."""

import numpy as np

from capacity.sizing.tables import Table

PLATEAU_HOURS = 2
STEP_FACTOR = 1.2


def new_plateau(hours: Table, column: str, usual: float, *, starts_spike: bool) -> float:
    """The hourly mean that use now holds, if it has stood above `usual` for longer than ever before. Otherwise 0.

    A nightly peak that is under way has lasted as long before, so it moves no advice.
    """
    means = hours[column]
    above = means > STEP_FACTOR * usual
    if starts_spike:
        above &= ~hours["saw_start"]
    *earlier, latest = (np.diff((~above).nonzero()[0], prepend=-1, append=len(above)) - 1).tolist()
    if latest < PLATEAU_HOURS or latest <= max(earlier, default=latest) + 1:  # a stretch may straddle one more hour
        return 0
    return float(means[-PLATEAU_HOURS:].min())
