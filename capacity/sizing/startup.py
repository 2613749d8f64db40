"""What the starts on record teach: whether there is a startup, how long it takes and how much."""

import math
from typing import NamedTuple

import numpy as np

from capacity.sizing.advice import Startup
from capacity.sizing.record import WINDOW_DAYS, Record
from capacity.sizing.samples import Ints
from capacity.sizing.spikes import AGES_SECONDS, StartGrid
from capacity.sizing.tables import GROWN_BAND, Mask, highest
from capacity.units import DAY

LATEST_STARTS = 12  # these count however old they are, and can outvote the rest, so that a change is followed
SPIKING_SHARE = 1 / 3  # fewer than this are ordinary bursts that happened to fall on a start
COVERED_SHARE = 0.9  # of the spikes end within the startup's length
_BANDS = np.arange(GROWN_BAND)


class Starts(NamedTuple):
    seen: bool = False
    startup: Startup | None = None
    startup_bands: int = 0  # the age bands below this one are startup
    spike_bytes: float = 0  # the highest learned spike, whatever length an operator has set
    last_day: int = 0  # of the last start that was followed through, however long ago


def learn_starts(record: Record, told_seconds: int | None = None) -> Starts:
    """A length that an operator has set decides what is steady state. It takes no peak off the record."""
    told_bands = int(AGES_SECONDS.searchsorted(told_seconds or 0))
    if not record.starts["saw_start"].any():
        return Starts(startup=Startup(told_seconds, None, None) if told_seconds else None, startup_bands=told_bands)
    grid = StartGrid(record.starts)
    counted = grid.started_at >= record.last_seen - WINDOW_DAYS * DAY
    counted[:LATEST_STARTS] = True
    # A start that is still under way, or died early, cannot show that there is no spike.
    followed = counted & (grid.followed_seconds >= grid.followed_seconds[:LATEST_STARTS].max() / 2)
    spike_bands = grid.spike_bands() * counted
    startup, bands = _learned(grid, spike_bands) if _is_usual(grid, spike_bands > 0, followed) else (None, 0)
    spike_bytes = (startup and startup.memory_bytes) or 0
    if told_seconds is not None:
        startup, bands = _startup(grid, told_seconds, told_bands * counted) if told_seconds else None, told_bands
    return Starts(True, startup, bands, spike_bytes, int(grid.started_at[followed.argmax()]) // DAY)


def _is_usual(grid: StartGrid, spiking: Mask, followed: Mask) -> bool:
    """Among all starts, the latest ones, or those of the newest version."""
    if not spiking.any():
        return False
    judged = spiking | followed
    votes = spiking[judged].tolist()
    versions = grid.version[judged].tolist()
    newest = [vote for vote, version in zip(votes, versions, strict=True) if version == versions[0]]
    return any(sum(some) >= SPIKING_SHARE * len(some) for some in (votes, votes[:LATEST_STARTS], newest))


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
    if not starts.seen or starts.last_day >= record.first_peak_day:
        return 0
    slices = record.slices_from(starts.last_day)
    return highest(slices[column][slices["band"] < GROWN_BAND])
