"""Whether one run's memory floor keeps rising. Garbage collection returns to its floor, and a cache levels off."""

import math
from bisect import bisect_left
from functools import cached_property
from itertools import pairwise

from capacity.sizing.tables import FLOORS_PER_RUN, Table
from capacity.units import DAY, MIB

STAGES = 4
RISE_SHARE, RISE_BYTES = 0.1, 16 * MIB
TRAILING_SECONDS = (16 * DAY, 8 * DAY, 4 * DAY, 2 * DAY)  # a leak may begin at any age
# The least step, as a share of the greatest. It is stricter for a short run, in which a cache is still filling.
EVENNESS, SHORT_EVENNESS = 1 / 2, 2 / 3
FALL_SHARE = 0.25  # of the net rise
_HALF_QUARTER_SECONDS = DAY / FLOORS_PER_RUN / 2


class RunDays:
    """The table of runs as lists, which are quicker than arrays for a few rows at a time."""

    def __init__(self, table: Table) -> None:
        self.since: list[int] = table["since"].tolist()
        self.until: list[int] = table["until"].tolist()
        self.oom_kills: list[float] = table["oom_kills"].tolist()
        self.floors_bytes: list[list[float]] = table["floors_bytes"].tolist()
        self.table = table


class Run:
    def __init__(self, days: RunDays, rows: list[int]) -> None:
        self._days, self._rows = days, rows
        self.since, self.until = days.since[rows[0]], days.until[rows[-1]]
        self.seconds, self.killed = self.until - self.since, days.oom_kills[rows[-1]] > 0
        # Most runs end much as they began, which is quick to see. An unmeasured end is left to the full test.
        first, last = min(days.floors_bytes[rows[0]]), days.floors_bytes[rows[-1]][-1]
        self.may_climb = rose(first, last) or math.isnan(first + last)

    @property
    def version(self) -> int:
        return int(self._days.table["version"][self._rows[-1]])

    @cached_property
    def floors(self) -> list[float]:
        return [floor for row in self._rows for floor in self._days.floors_bytes[row] if floor >= 0]

    @cached_property
    def _times(self) -> list[float]:
        since, until = self._days.since, self._days.until
        return [
            since[row] + (until[row] - since[row]) * (quarter + 0.5) / FLOORS_PER_RUN
            for row in self._rows
            for quarter, floor in enumerate(self._days.floors_bytes[row])
            if floor >= 0
        ]

    @cached_property
    def climb(self) -> float | None:
        """Bytes a second, if its floor rose through its whole life or through a last stretch of it."""
        if not self.may_climb or not self.floors:
            return None
        # In under two days, only the lack of any fall tells a rise from a part of the daily cycle.
        if self.seconds < 2 * DAY and any(rose(after, before) for before, after in pairwise(self.floors)):
            return None
        late = (self._late_climb(seconds) for seconds in TRAILING_SECONDS if seconds < self.seconds)
        return self._climb_from(self.since) or next(filter(None, late), None)

    def _late_climb(self, seconds: int) -> float | None:
        begin = self.until - seconds
        first = bisect_left(self._times, begin)
        # A weekly cycle only returns to where it has been.
        if not first or not rose(max(self.floors[:first]), self.floors[-1]):
            return None
        rate = self._climb_from(begin)
        # The end of a rise that was faster before is a cache filling up.
        earlier = min(self.floors[bisect_left(self._times, begin - seconds) : first + 1])
        return rate if rate and self.floors[first - 1] - earlier < rate * min(seconds, begin - self.since) else None

    def _climb_from(self, begin: int) -> float | None:
        stage_seconds = (self.until - begin) / STAGES
        edges = [bisect_left(self._times, begin + stage * stage_seconds) for stage in range(STAGES + 1)]
        floors = [min(self.floors[first:end], default=math.inf) for first, end in pairwise(edges)]
        if math.inf in floors or not rose(floors[0], floors[-1]):
            return None
        # Every step counts, so that one jump or a rise that fades is no leak. The first may hold a warm-up as well.
        # Steps are scaled to a stage's length, since floors lie unevenly where a run covers only part of a day.
        points = [(self._times[edge], floor) for edge, floor in zip(edges, floors, strict=False)]
        steps = [(after - before) * stage_seconds / (end - start) for (start, before), (end, after) in pairwise(points)]
        evenness = EVENNESS if self.killed or self.seconds >= 2 * DAY else SHORT_EVENNESS
        if steps[0] <= 0 or min(steps[1:]) < max(evenness * max(steps[1:]), RISE_SHARE * floors[1] / STAGES):
            return None
        # A stage's floor is near its beginning, so a long last stage could hide that the rise has ended.
        if stage_seconds >= DAY and max(self.floors[edges[-2] :]) - floors[-1] < steps[-1] / 3:
            return None
        if self._wanders(edges[0]):
            return None
        second, last = (self._times[self.floors.index(floors[stage], edges[stage])] for stage in (1, STAGES - 1))
        return (floors[-1] - floors[1]) / (last - second)

    def _wanders(self, first: int) -> bool:
        """Noise can line up four stages by chance, but it falls from day to day nearly as much as it rises."""
        times, floors = self._times[first:], self.floors[first:]
        changes = [
            floor - floors[bisect_left(times, time - DAY - _HALF_QUARTER_SECONDS)]
            for time, floor in zip(times, floors, strict=True)
            if time - DAY + _HALF_QUARTER_SECONDS >= times[0]
        ]
        return -sum(change for change in changes if change < 0) > FALL_SHARE * sum(changes)


def rose(before_bytes: float, after_bytes: float) -> bool:
    return after_bytes - before_bytes >= max(RISE_SHARE * before_bytes, RISE_BYTES)
