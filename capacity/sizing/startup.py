"""Learns the startup by comparing each start with its own later life, which no release or daily cycle distorts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from statistics import median
from typing import NamedTuple

import numpy as np

from capacity.sizing.advice import Startup
from capacity.sizing.pieces import first_of_each
from capacity.sizing.record import Record
from capacity.sizing.tables import BAND_AGES_SECONDS, GROWN_BAND, Table, highest
from capacity.units import DAY, MIB, MINUTE

STARTS_JUDGED = 12  # the latest ones: enough to outvote a fluke, few enough to follow a change
SPIKING_SHARE = 1 / 3  # fewer than this are ordinary bursts that happened to fall on a start
PAUSE_SECONDS = 2 * MINUTE  # a start may wait this long, or as long as it has taken so far, and then go on
# A spike stands above the settled level by a factor and an amount. CPU is the noisier.
CPU_SPIKE_FACTOR, CPU_SPIKE_CORES = 1.5, 0.05
MEMORY_SPIKE_FACTOR, MEMORY_SPIKE_BYTES = 1.2, 8 * MIB
_BAND_AGES: list[int] = BAND_AGES_SECONDS.tolist()


class Point(NamedTuple):
    """One age band of one start."""

    band: int
    age_until_seconds: float
    cpu_cores: float
    cpu_high_cores: float
    memory_peak_bytes: float


@dataclass(frozen=True)
class Start:
    run: int
    version: int
    started_at: int
    points: list[Point]  # by age

    @property
    def followed_seconds(self) -> float:
        return min(self.points[-1].age_until_seconds, _BAND_AGES[GROWN_BAND])


@dataclass(frozen=True)
class Starts:
    """What the starts on record teach."""

    seen: bool = False
    startup: Startup | None = None
    startup_bands: int = 0  # the age bands below this one are startup
    # The peaks since the last start that was followed through, however long ago.
    last_cpu_cores: float = 0
    last_memory_bytes: float = 0


def latest_starts(points: Table) -> Iterator[Start]:
    """The starts that were seen from their beginning, newest first."""
    points = points[np.lexsort((points["age_until_seconds"], points["band"], points["run"], -points["started_at"]))]
    first = first_of_each(points["run"]).tolist()
    for begin, end in zip(first, [*first[1:], len(points)], strict=False):
        rows = points[begin:end].tolist()
        if any(saw_start for _, _, _, _, saw_start, *_ in rows):
            run, version, started_at, *_ = rows[0]
            yield Start(run, version, started_at, [Point(band, *use) for _, _, _, band, _, *use in rows])


def learn_starts(record: Record, told_seconds: int | None = None) -> Starts:
    learned = _learn(record)
    return learned if told_seconds is None else _as_told(record, learned, told_seconds)


def _as_told(record: Record, learned: Starts, seconds: int) -> Starts:
    """The length decides what is steady state. It takes no peak off the record."""
    bands = min(int(BAND_AGES_SECONDS.searchsorted(seconds)), GROWN_BAND)
    within = record.starts[record.starts["band"] < bands]
    within = within[within["started_at"] >= min(record.hours["since"][0], within["started_at"].max(initial=0))]
    cpu_cores, memory_bytes = highest(within["cpu_high_cores"]), highest(within["memory_peak_bytes"])
    startup = Startup(seconds, round(cpu_cores, 3) or None, math.ceil(memory_bytes) or None) if seconds else None
    spike_bytes = learned.startup.memory_bytes or 0 if learned.startup else 0
    return replace(
        learned, startup=startup, startup_bands=bands, last_memory_bytes=max(learned.last_memory_bytes, spike_bytes)
    )


def _learn(record: Record) -> Starts:
    starts = list(islice(latest_starts(record.starts), STARTS_JUDGED)) if len(record.starts) else []
    if not starts:
        return Starts()
    # A start that is still under way, or died early, cannot show that there is no spike.
    enough_seconds = max(start.followed_seconds for start in starts) / 2
    spikes = [(start, _spike(start)) for start in starts]
    judged = [(start, spike) for start, spike in spikes if spike or start.followed_seconds >= enough_seconds]
    of_last_version = [(start, spike) for start, spike in judged if start.version == judged[0][0].version]
    usual = any(
        sum(bool(spike) for _, spike in some) >= SPIKING_SHARE * len(some) for some in (judged, of_last_version)
    )
    startup, bands = _summarise([spike for _, spike in judged if spike]) if usual else (None, 0)

    last = next(start for start in starts if start.followed_seconds >= enough_seconds)
    slices = record.slices_from(last.started_at // DAY)
    young = slices["band"] < GROWN_BAND
    cpu_cores, memory_bytes = (highest(slices[name][young]) for name in ("cpu_peak_cores", "memory_peak_bytes"))
    return Starts(True, startup, bands, cpu_cores, memory_bytes)


def _spike(start: Start) -> list[Point]:
    """The points up to the end of the start's spike. Empty, unless it settled for as long as the spike took."""
    half_seconds = start.followed_seconds / 2
    early = [point for point in start.points if _BAND_AGES[point.band] < half_seconds]
    later = start.points[len(early) :]
    cpu_above = CPU_SPIKE_FACTOR * _typical([point.cpu_high_cores for point in later]) + CPU_SPIKE_CORES
    memory_above = MEMORY_SPIKE_FACTOR * _typical([point.memory_peak_bytes for point in later]) + MEMORY_SPIKE_BYTES
    length, spike_seconds = 0, 0.0
    for count, point in enumerate(start.points, 1):
        if _BAND_AGES[point.band] > spike_seconds + max(spike_seconds, PAUSE_SECONDS) and count > 1:
            break
        if point.cpu_cores > cpu_above or point.memory_peak_bytes > memory_above:
            length, spike_seconds = count, point.age_until_seconds
    return start.points[:length] if length <= len(early) else []


def _typical(values: list[float]) -> float:
    measured = [value for value in values if not math.isnan(value)]
    return median(measured) if measured else math.nan


def _summarise(spikes: list[list[Point]]) -> tuple[Startup, int]:
    """Long enough for nine starts in ten, and as high as the highest."""
    ends = sorted(spike[-1][:2] for spike in spikes)
    band, seconds = ends[math.ceil(0.9 * len(ends)) - 1]
    cpu = [point.cpu_high_cores for spike in spikes for point in spike if point.cpu_high_cores >= 0]
    memory = [point.memory_peak_bytes for spike in spikes for point in spike if point.memory_peak_bytes >= 0]
    startup = Startup(round(seconds), round(max(cpu), 3) if cpu else None, math.ceil(max(memory)) if memory else None)
    return startup, band + 1
