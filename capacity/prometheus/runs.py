"""Where an instance's runs begin. A start gets a time only if it is evident."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from capacity.prometheus.events import events
from capacity.prometheus.listing import Instance
from capacity.prometheus.source import Readings
from capacity.prometheus.traces import STALE_SECONDS, STEP_SECONDS, Trace, combined
from capacity.prometheus.witness import Witness
from capacity.units import MINUTE

_ECHO_SECONDS = MINUTE  # for which Nomad goes on publishing a dead task's last values
_MOST_CORES = 128  # a start that would have needed more, to use the CPU time on record, is not believed


class Mark(NamedTuple):
    """How far an instance has been read, and what is needed to go on from there."""

    until: int
    run_from: float  # the first reading of its latest run
    started_at: int | None
    seen_at: float
    cpu_seconds: float | None


class Beginning(NamedTuple):
    time: float  # of the run's first reading
    started_at: int | None


@dataclass
class Life:
    instance: Instance
    readings: Readings
    mark: Mark | None
    witness: Witness

    @cached_property
    def pulse(self) -> Trace:
        return self.readings.pulse()

    @cached_property
    def interval_seconds(self) -> int:
        return self.pulse.interval_seconds()

    @cached_property
    def beginnings(self) -> list[Beginning]:
        """Never empty. The first may lie before the readings."""
        restarts = sorted({*self._resets(), *self._counted_restarts()}, key=lambda beginning: beginning.time)
        after = self.mark.until if self.mark else self._first.time
        return [self._first, *(restart for restart in restarts if restart.time >= after)]

    @cached_property
    def is_new(self) -> bool:
        started_at = self._first.started_at
        return started_at is not None and self.pulse.time[0] - started_at <= STALE_SECONDS and not self.mark

    def mark_at(self, until: int) -> Mark:
        """Only for an instance with a reading before then."""
        run = [beginning for beginning in self.beginnings if beginning.time < until][-1]
        seen_at = self.pulse.time[max(int(np.searchsorted(self.pulse.time, until)) - 1, 0)]
        counter = self._counter.where(self._counter.time < until)
        return Mark(until, *run, float(seen_at), float(counter.value[-1]) if counter.time.size else None)

    @cached_property
    def _first(self) -> Beginning:
        if self.mark:
            return Beginning(self.mark.run_from, self.mark.started_at)
        time = float(self.pulse.time[0])
        if self.readings.stated_start.time.size:
            return Beginning(time, self._stated_start(time))
        return Beginning(time, self._witnessed_start(-np.inf, time))

    @cached_property
    def _counter(self) -> Trace:
        """With the last reading before a long silence, so that a reset during it shows."""
        if not self.mark or self.mark.cpu_seconds is None:
            return self.readings.cpu_seconds
        return combined(
            [Trace(np.array([self.mark.seen_at]), np.array([self.mark.cpu_seconds])), self.readings.cpu_seconds]
        )

    def _resets(self) -> Iterator[Beginning]:
        """cAdvisor's start time may stay put at a restart, or move without one, so the CPU counter decides."""
        time, fell = self._counter.time, np.diff(self._counter.value) < 0
        paused = np.diff(time) > self.pulse.longest_pause_seconds()
        for index in np.flatnonzero(fell | paused):
            before, first = time[index : index + 2].tolist()
            stated = self._stated_start(first)
            if stated is not None and stated >= int(before):
                yield Beginning(first, stated)
            elif fell[index]:
                yield Beginning(first, self._start_between(before, first))

    def _counted_restarts(self) -> Iterator[Beginning]:
        time = self.pulse.time
        for counted_at in events(self.readings.restarts, self.pulse, is_new=False).time:
            index = np.searchsorted(time, self._echo_ends(counted_at), "right")
            if index < len(time) and (index or self.mark):
                before = float(time[index - 1]) if index else -np.inf
                yield Beginning(float(time[index]), self._start_between(before, float(time[index])))

    def _echo_ends(self, counted_at: float) -> float:
        """The dead run's last reading, often the one that killed it, must not pass for the next run's startup."""
        time, memory = self.readings.memory
        index = np.searchsorted(time, counted_at)
        if index < len(time):
            is_near = np.abs(time - counted_at) <= max(_ECHO_SECONDS, self.interval_seconds) + self.interval_seconds
            repeats = time[is_near & (memory == memory[index])]
            if len(repeats) > 1 and repeats[-1] <= counted_at + _ECHO_SECONDS:
                return float(repeats[-1])
        return counted_at - 0.001

    def _stated_start(self, first: float) -> int | None:
        step_end = (first // STEP_SECONDS + 1) * STEP_SECONDS
        [stated] = self.readings.stated_start.at(np.array([step_end]), STEP_SECONDS)
        return int(stated) if 0 < stated <= first and self._could_be_aged(first, first - stated + 1) else None

    def _could_be_aged(self, time: float, age_seconds: float) -> bool:
        return not self._counter.at(np.array([time]))[0] > age_seconds * _MOST_CORES

    def _start_between(self, before: float, first: float) -> int | None:
        if first - before <= self.pulse.longest_pause_seconds():
            return int((before + first) / 2)
        return self._witnessed_start(before, first)

    def _witnessed_start(self, before: float, first: float) -> int | None:
        def saw(metric: str) -> bool:
            return self.witness.saw(metric, self.instance, before, first, self.interval_seconds)

        # `up` alone would take the day that task metrics were turned on for a start of every task.
        was_launched = not np.isnan(self.readings.launches.at(np.array([first]), _ECHO_SECONDS)[0])
        is_fresh = self._could_be_aged(first, self.interval_seconds)
        is_evident = is_fresh and (saw(self.instance.metric) or (was_launched and saw("up")))
        return int(first - self.interval_seconds / 2) if is_evident else None
