"""Every start on record by age, for a chart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from capacity.sizing.digest import Digest
from capacity.sizing.record import Record
from capacity.sizing.spikes import StartGrid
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
    grid = StartGrid(record.starts)
    return [_curve(record, grid, row) for row in range(len(grid))]


def _curve(record: Record, grid: StartGrid, row: int) -> StartCurve:
    measured = grid.age_until_seconds[row] > 0
    ages, memory, cpu = (
        values[row][measured].tolist()
        for values in (grid.age_until_seconds, grid.memory_peak_bytes, grid.cpu_high_cores)
    )
    version = int(grid.version[row])
    return StartCurve(
        int(grid.started_at[row]),
        None if version == UNKNOWN_VERSION else record.name(version),
        [round(age) for age in ages],
        [None if math.isnan(amount) else round(amount) for amount in memory],
        [None if math.isnan(cores) else round(cores, 3) for cores in cpu],
    )
