"""Every start on record by age, for a chart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from capacity.sizing.digest import Digest
from capacity.sizing.record import Record
from capacity.sizing.startup import latest_starts
from capacity.sizing.tables import UNKNOWN_VERSION


@dataclass(frozen=True)
class StartCurve:
    """Each value is the highest between the age before it and its own. `None` is unmeasured."""

    started_at: int
    version: str | None
    ages_seconds: list[int]
    memory_bytes: list[int | None]
    cpu_cores: list[float | None]


def start_curves(digests: Sequence[Digest]) -> list[StartCurve]:
    """Newest first. Of a day with many starts, a digest keeps the latest, the longest and the highest."""
    if not any(digest.starts for digest in digests):
        return []
    record = Record(digests)
    return [
        StartCurve(
            start.started_at,
            None if start.version == UNKNOWN_VERSION else record.name(start.version),
            [round(point.age_until_seconds) for point in start.points],
            [None if math.isnan(point.memory_peak_bytes) else round(point.memory_peak_bytes) for point in start.points],
            [None if math.isnan(point.cpu_high_cores) else round(point.cpu_high_cores, 3) for point in start.points],
        )
        for start in latest_starts(record.starts)
    ]
