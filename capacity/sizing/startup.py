"""What the starts on record teach: whether there is a startup, how long it takes and how much."""

import math
from typing import NamedTuple

import numpy as np

from capacity.sizing.advice import Startup
from capacity.sizing.measures import START_SEEN_WITHIN_SECONDS
from capacity.sizing.record import WINDOW_DAYS, Record
from capacity.sizing.samples import Ints
from capacity.sizing.spikes import AGES_SECONDS, LONGEST_SECONDS, PAUSE_SECONDS, StartGrid, memory_stands_out
from capacity.sizing.tables import GROWN_BAND, UNKNOWN_START, Mask, Table, highest
from capacity.units import DAY, MINUTE

LATEST_STARTS = 12  # these count however old they are, and can outvote the rest, so that a change is followed
SPIKING_SHARE = 1 / 3  # fewer than this are ordinary bursts that happened to fall on a start
COVERED_SHARE = 0.9  # of the spikes end within the startup's length
_BANDS = np.arange(GROWN_BAND)
_OPENING_BANDS = int(AGES_SECONDS.searchsorted(START_SEEN_WITHIN_SECONDS, "right"))


class Starts(NamedTuple):
    seen: bool = False  # one was followed through from its first seconds
    watched: bool = False  # and by more than a scraper
    startup: Startup | None = None
    startup_bands: int = 0  # the age bands below this one are startup
    told: bool = False  # by an operator
    spike_bytes: float = 0  # the highest learned spike, whatever length an operator has set
    last_day: int | None = None  # of the last start that was followed through, however long ago


def learn_starts(record: Record, told_seconds: int | None = None) -> Starts:
    """A length that an operator has set decides what is steady state. It takes no peak off the record."""
    told_bands, told = int(AGES_SECONDS.searchsorted(told_seconds or 0)), told_seconds is not None
    if not record.starts["saw_start"].any():
        startup = Startup(told_seconds, None, None) if told_seconds else None
        return Starts(startup=startup, startup_bands=told_bands, told=told)
    grid = StartGrid(record.starts)
    spike_bands = grid.spike_bands()
    followed = _followed_through(record, grid, spike_bands)
    counted = grid.started_at >= record.last_seen - WINDOW_DAYS * DAY
    if not counted[-1]:  # only starts that were followed through push an old one out
        counted |= followed.cumsum() - followed < LATEST_STARTS
    spike_bands *= counted
    usual = _is_usual(grid, spike_bands > 0, followed & counted)
    startup, bands = _learned(grid, spike_bands) if usual else (None, 0)
    spike_bytes = (startup and startup.memory_bytes) or 0
    if told_seconds is not None:
        startup, bands = _startup(grid, told_seconds, told_bands * counted) if told_seconds else None, told_bands
    # A start whose beginning was missed still teaches a length, but its peak may have been in that beginning.
    seen_at = grid.started_at[followed & (grid.age_until_seconds[:, :_OPENING_BANDS] > 0).any(1)]
    seen = len(seen_at) > 0
    last_day = int(seen_at[0] if seen else grid.started_at[followed.argmax()]) // DAY
    return Starts(seen, seen and _watched(record.slices, seen_at), startup, bands, told, spike_bytes, last_day)


def _followed_through(record: Record, grid: StartGrid, spike_bands: Ints) -> Mask:
    """A start that is still under way, or died early, cannot show what starting takes."""
    lived = grid.followed_seconds
    followed: Mask = lived >= LONGEST_SECONDS
    if followed.all():
        return followed
    # A short job's whole run is all the start that it has.
    enough_seconds = min(LONGEST_SECONDS, max(float(lived.max()), _longest_run_seconds(record.runs)) / 2)
    followed = lived >= enough_seconds
    # Sooner, it must have outlasted the known spikes, or the wait for one, and have come to its usual memory.
    spiking = spike_bands.nonzero()[0]
    known_seconds = highest(grid.age_until_seconds[spiking, spike_bands[spiking] - 1])
    outlasted = lived >= np.maximum(2 * known_seconds, PAUSE_SECONDS * (spike_bands == 0))
    followed |= outlasted & _ends_at(grid, _usual_bytes(record.slices, enough_seconds))
    return followed


def _longest_run_seconds(runs: Table) -> float:
    return highest(runs["until"] - np.where(runs["started_at"] == UNKNOWN_START, runs["since"], runs["started_at"]))


def _usual_bytes(slices: Table, from_age_seconds: float) -> float:
    """NaN where it was never measured at that age."""
    memory = slices["memory_mean_bytes"]
    grown = (slices["band"] >= AGES_SECONDS.searchsorted(from_age_seconds)) & (memory > 0)
    seconds = slices["seconds"][grown].astype(np.float64)
    return float(memory[grown] @ seconds / seconds.sum()) if len(seconds) else math.nan


def _ends_at(grid: StartGrid, level_bytes: float) -> Mask:
    last_band = ((grid.age_until_seconds > 0) * _BANDS).max(1)
    last_bytes = grid.memory_peak_bytes[np.arange(len(grid)), last_band]
    lower, higher = np.minimum(last_bytes, level_bytes), np.maximum(last_bytes, level_bytes)
    near: Mask = (lower > 0) & ~memory_stands_out(higher, lower)
    return near


def _watched(slices: Table, started_at: Ints) -> bool:
    """Whether the first minute of any of those starts was measured by more than a scraper."""
    if not highest(slices["scraped_seconds"]):
        return True
    own = slices[(slices["band"] < _OPENING_BANDS) & (slices["scraped_seconds"] < slices["seconds"])]
    return bool(((own["since"] - MINUTE <= started_at[:, None]) & (started_at[:, None] <= own["until"])).any())


def _is_usual(grid: StartGrid, spiking: Mask, followed: Mask) -> bool:
    """Among all starts, the latest ones, or those of the newest version."""
    if not spiking.any():
        return False
    judged = spiking | followed
    votes = spiking[judged].tolist()
    versions = grid.version[judged].tolist()
    newest = [vote for vote, version in zip(votes, versions, strict=True) if version == versions[0]]
    # One spike in three is a fluke, such as a start just before the load falls.
    return any(
        sum(some) >= max(SPIKING_SHARE * len(some), min(2, len(some) / 2))
        for some in (votes, votes[:LATEST_STARTS], newest)
    )


def _learned(grid: StartGrid, spike_bands: Ints) -> tuple[Startup, int]:
    rows = spike_bands.nonzero()[0]
    bands = spike_bands[rows]
    ends = list(zip(bands.tolist(), grid.age_until_seconds[rows, bands - 1].tolist(), strict=True))
    # Starts that have become slower are followed before they are one in ten of all.
    band_count, seconds = max(
        sorted(some)[math.ceil(COVERED_SHARE * len(some)) - 1] for some in (ends, ends[:LATEST_STARTS])
    )
    return _startup(grid, round(seconds), spike_bands), band_count


def _startup(grid: StartGrid, seconds: int, bands: Ints) -> Startup:
    """As high as the highest start, within each one's bands."""
    within = bands[:, None] > _BANDS
    cpu_cores = float(np.fmax.reduce(grid.cpu_high_cores[within], initial=-1))
    memory_bytes = math.ceil(highest(grid.memory_peak_bytes[within]))
    return Startup(seconds, round(cpu_cores, 3) if cpu_cores >= 0 else None, memory_bytes or None)


def last_start_peak(record: Record, starts: Starts, column: str) -> float:
    """The highest use by young instances since the last known start, if that is too old for the record's peaks."""
    if starts.last_day is None or starts.last_day >= record.first_peak_day:
        return 0
    slices = record.slices_from(starts.last_day)
    return highest(slices[column][slices["band"] < GROWN_BAND])
