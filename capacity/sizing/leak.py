"""A leak: a floor that keeps rising, in a running instance or in one instance after another."""

from operator import attrgetter
from statistics import median
from typing import NamedTuple

from capacity.sizing.advice import Finding
from capacity.sizing.climb import Run, RunDays, rose
from capacity.sizing.kills import find_kills
from capacity.sizing.record import Record
from capacity.sizing.steady import CYCLE_DAYS, RECENT_DAYS
from capacity.sizing.tables import highest
from capacity.units import DAY, HOUR, MINUTE, format_bytes, format_duration

RUNS_JUDGED = 5
# One rise must outlast the daily cycle, unless it ends in a kill.
LONG_RUN_SECONDS, KILLED_RUN_SECONDS = 36 * HOUR, 2 * HOUR
# Shorter ones count where nearly every run has one.
RAMP_SECONDS, KILLED_RAMP_SECONDS = 6 * HOUR, 30 * MINUTE
RAMPS, MOSTLY = 3, 0.75


class Leak(NamedTuple):
    bytes_per_second: float
    held_bytes: float
    runs: int
    outgrew_limits: bool

    def finding(self, limit_bytes: int | None) -> Finding:
        runs = "one instance" if self.runs == 1 else f"{self.runs} instances"
        message = f"Memory rises by {format_bytes(self.bytes_per_second * DAY)} a day in {runs} and does not level off."
        if limit_bytes and limit_bytes > self.held_bytes:
            left = format_duration((limit_bytes - self.held_bytes) / self.bytes_per_second)
            message += f" At that rate it reaches its limit of {format_bytes(limit_bytes)} in {left}."
        if self.outgrew_limits:
            message += " It was killed at one limit after another. If it simply needs more, give it a memory floor."
            return Finding("leak", f"{message} If it leaks, a higher limit only delays the kill.")
        return Finding("leak", f"{message} A higher limit only delays the kill.")


def find_leak(record: Record) -> Leak | None:
    runs = _recent_runs(record)
    if not any(run.may_climb for run in runs):
        return None
    live = [run for run in runs if run.until > record.last_seen - HOUR]
    long = [run for run in runs if run.seconds >= (KILLED_RUN_SECONDS if run.killed else LONG_RUN_SECONDS)]
    leaking = _repeated(long, live) or _new(long, live) or _ramps(runs, live, record.last_seen)
    if not leaking or _is_batch(record, leaking):
        return None
    kills = find_kills(record)
    return Leak(
        median(run.climb or 0 for run in leaking),
        highest(record.hours["memory_peak_bytes"][-1:]),
        len(leaking),
        outgrew_limits=bool(kills and kills.outgrown_bytes),
    )


def _recent_runs(record: Record) -> list[Run]:
    """Those long enough to judge, in the order in which they were last seen."""
    table, since = record.runs, record.last_seen - RECENT_DAYS * DAY
    if record.hours["since"][0] < since:
        table = table.compress(table["until"] > since)
    rows_of: dict[int, list[int]] = {}
    for row, run in enumerate(table["run"].tolist()):
        rows_of.setdefault(run, []).append(row)
    days = RunDays(table)
    runs = [
        Run(days, rows)
        for rows in rows_of.values()
        if days.until[rows[-1]] - days.since[rows[0]]
        >= (KILLED_RAMP_SECONDS if days.oom_kills[rows[-1]] else RAMP_SECONDS)
    ]
    return sorted(runs, key=attrgetter("until"))


def _repeated(long: list[Run], live: list[Run]) -> list[Run]:
    judged = long[-RUNS_JUDGED:]
    if 2 * sum(run.may_climb for run in judged) < len(judged):
        return []
    leaking = [run for run in judged if run.climb]
    if not leaking or 2 * len(leaking) < len(judged) or _cured(leaking, live):
        return []
    return leaking if _start_over(judged, leaking) else []


def _start_over(judged: list[Run], leaking: list[Run]) -> bool:
    """A restart frees what has leaked. Runs that follow the load each begin wherever the load then is."""
    versions = {run.version for run in leaking}
    began = max(run.floors[0] for run in judged if run.floors and run.version in versions)
    return rose(began, median(run.floors[-1] for run in leaking))


def _new(long: list[Run], live: list[Run]) -> list[Run]:
    """Running instances that leak though the others do not, or the running version's last one."""
    versions = {run.version for run in live}
    suspects = [run for run in long if run in live or (run is long[-1] and run.version in versions)]
    leaking = [run for run in suspects if run.climb and _beyond_cycle(run, long)]
    return leaking if leaking and not _cured(leaking, live) else []


def _beyond_cycle(run: Run, long: list[Run]) -> bool:
    """A run of under a week may be riding the weekly cycle, unless it passes all that calm runs held before it."""
    if run.killed or run.seconds > CYCLE_DAYS * DAY:
        return True
    calm = (other for other in long if other.since < run.since and other.until < run.until and not other.climb)
    return rose(max((floor for other in calm for floor in other.floors), default=0), run.floors[-1])


def _ramps(runs: list[Run], live: list[Run], last_seen: int) -> list[Run]:
    ended = [run for run in runs if run.killed or run not in live]
    # Two days of them, so that they cannot all lie on the rising side of the daily cycle.
    judged = max([run for run in ended if run.until > last_seen - 2 * DAY], ended[-RAMPS:], key=len)
    if sum(run.may_climb for run in judged) < RAMPS:
        return []
    leaking = [run for run in judged if run.climb]
    if len(leaking) < max(RAMPS, MOSTLY * len(judged)) or _cured(leaking, live):
        return []
    return leaking if _start_over(judged, leaking) else []


def _cured(leaking: list[Run], live: list[Run]) -> bool:
    """A new version has had the time to show the leak, or the same one has far outlived it, and neither does."""
    if any(run in live for run in leaking):
        return False
    seconds, versions = median(run.seconds for run in leaking), {run.version for run in leaking}
    enough = (
        run
        for run in live
        if run.seconds >= (2 * seconds if run.version in versions else min(seconds, LONG_RUN_SECONDS))
    )
    return {bool(run.climb) for run in enough} == {False}


def _is_batch(record: Record, leaking: list[Run]) -> bool:
    """A job that loads data rises too, but it ends and stays away, where a service is replaced at once."""
    if any(run.seconds >= LONG_RUN_SECONDS for run in leaking):
        return False
    since = min(record.last_seen - 2 * DAY, *(run.since for run in leaking))
    hours = record.hours.compress(record.hours["until"] > since)
    return bool((hours["until"] - hours["since"]).sum() < MOSTLY * (record.last_seen - hours["since"][0]))
