"""Turns readings into samples. Times are seconds since boot."""

from capacity.protocol import Sample
from capacity.units import MINUTE
from enforcement.agent.source import Contention, Reading, Spike

YOUNG_SECONDS = 10 * MINUTE
YOUNG_SAMPLE_SECONDS = 5
SAMPLE_SECONDS = MINUTE
# Over less time than this, the scheduler's coarse accounting would read as a burst.
_MIN_RATE_SECONDS = 0.5


class Series:
    def __init__(self, second: int, started: float | None, booted_at: int) -> None:
        self._young_until = 0.0 if started is None else started + YOUNG_SECONDS
        self.cpu_cores: float | None = None
        self.memory_bytes: int | None = None
        self._cpu_counter: float | None = None
        self._cpu_read_at = 0.0
        self._contention, self._contention_read_at = Contention(), 0.0
        self._begin(second, booted_at)

    def _begin(self, second: int, booted_at: int) -> None:
        width = YOUNG_SAMPLE_SECONDS if second < self._young_until else SAMPLE_SECONDS
        self.start = self.last_second = second
        self.due = second + width - (second + booted_at) % width
        self._cpu_seconds = self._cpu_span = self._cpu_peak = 0.0
        self._memory_total = self._memory_count = 0
        self._memory_peak = self._anon_peak = self._cache_peak = -1

    @property
    def cpu_mark(self) -> tuple[float, float] | None:
        """The counter from which CPU is counted next, and when it stood there."""
        return None if self._cpu_counter is None else (self._cpu_counter, self._cpu_read_at)

    def count_cpu_from(self, counter: float, time: float) -> None:
        self._cpu_counter, self._cpu_read_at = counter, time

    def add(self, reading: Reading, now: float, second: int) -> None:
        """Runs for every task every second, hence the comparisons in place of `max`."""
        counter, memory, anon, cache, spike = reading
        self.last_second = second
        span = now - self._cpu_read_at
        if counter is None or self._cpu_counter is None or counter < self._cpu_counter:
            self.cpu_cores, self._cpu_counter, self._cpu_read_at = None, counter, now
        elif span >= _MIN_RATE_SECONDS:
            used = counter - self._cpu_counter
            self._cpu_counter, self._cpu_read_at = counter, now
            self._cpu_seconds += used
            self._cpu_span += span
            self.cpu_cores = cores = used / span
            if cores > self._cpu_peak:
                self._cpu_peak = cores
        self.memory_bytes = memory
        if memory is not None:
            self._memory_total += memory
            self._memory_count += 1
            if memory > self._memory_peak:
                self._memory_peak = memory
        if anon is not None and anon > self._anon_peak:
            self._anon_peak = anon
        if cache is not None and cache > self._cache_peak:
            self._cache_peak = cache
        if spike:
            self.add_spike(spike)

    def add_spike(self, spike: Spike) -> None:
        self._memory_peak = max(self._memory_peak, spike.memory_bytes)
        self._anon_peak = max(self._anon_peak, spike.anon_bytes)

    def contention_since_last(self, contention: Contention, now: float) -> list[float | None]:
        """The throttled, CPU pressure and memory pressure ratios."""
        periods, throttled, cpu_stall, memory_stall = [
            None if new is None or old is None or new < old else new - old
            for new, old in zip(contention, self._contention, strict=True)
        ]
        microseconds = (now - self._contention_read_at) * 1e6
        self._contention, self._contention_read_at = contention, now
        return [_ratio(throttled, periods), _ratio(cpu_stall, microseconds), _ratio(memory_stall, microseconds)]

    def close(self, booted_at: int, max_cores: float, ratios: list[float | None], kills: int | None) -> Sample | None:
        """Ends the sample at the last reading and begins the next. None if nothing was measured."""
        seconds = max(self.last_second - self.start, 1)
        if not (self._cpu_span or self._memory_peak >= 0 or kills):
            self._begin(max(self.start, self.last_second), booted_at)
            return None
        throttled, cpu_pressure, memory_pressure = ratios
        sample = Sample(
            self.start,
            seconds,
            rounded_cores(self._cpu_seconds / self._cpu_span, max_cores) if self._cpu_span else None,
            rounded_cores(self._cpu_peak, max_cores) if self._cpu_span else None,
            self._memory_total // self._memory_count if self._memory_count else None,
            self._memory_peak if self._memory_peak >= 0 else None,
            self._anon_peak if self._anon_peak >= 0 else None,
            self._cache_peak if self._cache_peak >= 0 else None,
            throttled,
            cpu_pressure,
            memory_pressure,
            kills,
        )
        self._begin(self.start + seconds, booted_at)
        return sample

    def resume(self, second: int, booted_at: int) -> None:
        """After `close`, leaves a gap for the time in which nothing was read."""
        self._cpu_counter = None
        self._begin(max(second, self.start), booted_at)


def rounded_cores(cores: float | None, max_cores: float) -> float | None:
    """The kernel books CPU time in ticks, so a full machine can read a little over full."""
    return None if cores is None else round(min(cores, max_cores), 6)


def _ratio(part: int | None, whole: float | None) -> float | None:
    if part is None or whole is None:
        return None
    return round(min(part / whole, 1.0), 4) if whole else 0.0
