"""All that is known about a workload's memory, before any number is drawn from it."""

from capacity.sizing.cache import find_cache, find_pressure
from capacity.sizing.follows import find_following
from capacity.sizing.kills import find_kills
from capacity.sizing.leak import find_leak
from capacity.sizing.settling import Number
from capacity.sizing.startup import Starts, last_start_peak
from capacity.sizing.steady import Steady
from capacity.sizing.tables import Histogram, highest
from capacity.units import format_bytes


class MemoryEvidence:
    def __init__(self, steady: Steady, starts: Starts) -> None:
        record = steady.record
        self.steady, self.starts = steady, starts
        self.kills, self.leak, self.pressure = find_kills(record), find_leak(record), find_pressure(steady)
        self.killed_lately = bool(self.kills and self.kills.recent)
        self.cache = None if self.pressure else find_cache(steady)
        self.following = None if self.killed_lately else find_following(steady)
        self.scraped = steady.mostly("scraped_seconds")

        # The only trace of a start that nobody saw, or only a scraper. It includes page cache, so it gets no margin.
        self.lifetime_peak_bytes = 0 if starts.watched else highest(record.runs["lifetime_peak_bytes"])
        self._last_start_bytes = last_start_peak(record, starts, "memory_peak_bytes")
        killed_at_bytes = self.kills.at_bytes if self.kills and not self.kills.stray else 0
        # Cache included: no limit lies below this.
        self.seen_bytes = max(record.memory_peak_bytes, self._last_start_bytes, starts.spike_bytes, killed_at_bytes)
        self.peak = self._peak()
        self.sized_by_kill = bool(self.kills and self.kills.wanted_bytes >= self.peak.amount)

        # What room is sized from.
        self.histogram = Histogram.ANONYMOUS_MEMORY if self.cache else Histogram.MEMORY
        self.steady_peak_bytes = self.cache.steady_held_bytes if self.cache else steady.memory_peak_bytes
        self.daily_peaks_bytes, self.daily_weights = steady.measured_days(self.histogram.column)

    def _peak(self) -> Number:
        """The most that it is known to want."""
        if self.cache:
            peaks = [Number(self.cache.held_peak_bytes, "Its highest use on record, less page cache, is {}.")]
        else:
            peaks = [
                Number(self.starts.spike_bytes, "It takes {} while starting."),
                Number(self.steady.record.memory_peak_bytes, "Its highest use on record is {}."),
                Number(self._last_start_bytes, "Its last known start took {}."),
            ]
        if self.kills and not self.kills.stray:
            killed_at = format_bytes(self.kills.at_bytes)
            peaks.append(Number(self.kills.wanted_bytes, f"It was killed at {killed_at}, so it is taken to need {{}}."))
        top = max(peaks, key=lambda peak: peak.amount)
        return Number(top.amount, top.reason.format(format_bytes(top.amount)))
