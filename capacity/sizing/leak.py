"""A leak is a floor that keeps rising. Garbage collection returns to its floor, and a cache levels off."""

import math
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from capacity.sizing.advice import Finding
from capacity.sizing.record import Record
from capacity.sizing.tables import FLOORS_PER_RUN, highest
from capacity.units import DAY, HOUR, MIB, format_bytes, format_duration

LOOK_BACK_SECONDS = 14 * DAY
RUNS_JUDGED = 5
# A rise must outlast the daily cycle, unless it ends in a kill.
LONG_RUN_SECONDS, KILLED_RUN_SECONDS = 2 * DAY, 2 * HOUR
STAGES = 4
RISE_SHARE, RISE_BYTES = 0.1, 16 * MIB


class Leak(NamedTuple):
    bytes_per_second: float
    held_bytes: float
    runs: int

    def finding(self, limit_bytes: int | None) -> Finding:
        runs = "one instance" if self.runs == 1 else f"{self.runs} instances"
        message = f"Memory rises by {format_bytes(self.bytes_per_second * DAY)} a day in {runs} and does not level off."
        if limit_bytes and limit_bytes > self.held_bytes:
            left = format_duration((limit_bytes - self.held_bytes) / self.bytes_per_second)
            message += f" At that rate it reaches its limit of {format_bytes(limit_bytes)} in {left}."
        return Finding("leak", f"{message} A higher limit only delays the kill.")


def find_leak(record: Record) -> Leak | None:
    runs = record.runs.compress(record.runs["until"] > record.last_seen - LOOK_BACK_SECONDS)
    days_of: dict[int, list[int]] = {}
    for row, run in enumerate(runs["run"].tolist()):
        days_of.setdefault(run, []).append(row)
    since, until, kills = (runs[name].tolist() for name in ("since", "until", "oom_kills"))
    judged = [
        rows
        for rows in days_of.values()
        if until[rows[-1]] - since[rows[0]] >= (KILLED_RUN_SECONDS if kills[rows[-1]] else LONG_RUN_SECONDS)
    ]
    judged = sorted(judged, key=lambda rows: until[rows[-1]])[-RUNS_JUDGED:]
    floors = runs["floors_bytes"]
    climbs = (_climb([(since[row], until[row], floors[row].tolist()) for row in rows]) for rows in judged)
    rates = [rate for rate in climbs if rate]
    if not rates or 2 * len(rates) < len(judged):
        return None
    return Leak(median(rates), highest(record.hours["memory_peak_bytes"][-1:]), len(rates))


def _climb(days: list[tuple[int, int, list[float]]]) -> float | None:
    """Bytes a second, if the run's floor rose in every stage of its life. A day is since, until and its floors."""
    # Most runs end much as they began, which is quick to see.
    if not _rose(min(days[0][2]), days[-1][2][-1]):
        return None
    begin = days[0][0]
    span = max(until for _, until, _ in days) - begin
    lowest = [(math.inf, 0.0)] * STAGES
    for since, until, quarters in days:
        for quarter, floor in enumerate(quarters):
            time = since + (until - since) * (quarter + 0.5) / FLOORS_PER_RUN
            stage = int(STAGES * (time - begin) / span)
            if floor < lowest[stage][0]:
                lowest[stage] = (floor, time)
    floors = [floor for floor, _ in lowest]
    if math.inf in floors or not _rose(floors[0], floors[-1]):
        return None
    # Every step counts, so that one jump or a rise that fades is no leak. The first may hold a warm-up as well.
    steps = [after - before for before, after in pairwise(floors)]
    if steps[0] <= 0 or min(steps[1:]) < max(max(steps[1:]) / 2, RISE_SHARE * floors[1] / STAGES):
        return None
    return (floors[-1] - floors[1]) / (lowest[-1][1] - lowest[1][1])


def _rose(before_bytes: float, after_bytes: float) -> bool:
    """True also where either is unmeasured."""
    return not after_bytes - before_bytes < max(RISE_SHARE * before_bytes, RISE_BYTES)
