"""Everything is measured in seconds since boot, which never jump, and gets its date only when it is spooled."""

import logging
import time
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path

import psutil

from capacity.protocol import Sample

log = logging.getLogger(__name__)

MAX_SKEW_SECONDS = 30
JUMP_SECONDS = 2
SPANS_KEPT = 100

# Unlike time.monotonic, these go on while the machine is suspended.
_since_boot = partial(time.clock_gettime, getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


@cache
def boot_id() -> str:
    if psutil.LINUX:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return str(psutil.boot_time())


class Clock:
    def __init__(self, uptime: Callable[[], float] = _since_boot, wall: Callable[[], float] = time.time) -> None:
        self.uptime = uptime
        self._wall = wall
        self._booted_by_server: float | None = None
        self._follows_server = False
        self.booted_at = round(wall() - uptime())

    def hear_server(self, server_time: float) -> None:
        self._booted_by_server = server_time - self.uptime()
        self.adjust()

    def adjust(self) -> None:
        """Follows a step of this machine's clock, unless that takes it far from the server's."""
        booted_at = self._wall() - self.uptime()
        if self._booted_by_server is not None:
            skew = booted_at - self._booted_by_server
            # Switching back at half the skew keeps a clock at the threshold from flapping.
            is_off = abs(skew) > (MAX_SKEW_SECONDS / 2 if self._follows_server else MAX_SKEW_SECONDS)
            if is_off and not self._follows_server:
                log.warning("This machine's clock is %+.0f s off the server's. Using the server's.", skew)
            self._follows_server = is_off
            if is_off:
                booted_at = self._booted_by_server
        if abs(booted_at - self.booted_at) > JUMP_SECONDS:
            self.booted_at = round(booted_at)


class Calendar:
    """Dates samples. It leaves out those whose date was given out before a restart or a step of the clock."""

    def __init__(self, used_spans: Iterable[Iterable[int]] = ()) -> None:
        self._earlier = [(start, end) for start, end in used_spans]
        self._current: list[tuple[int, int]] = []
        self._booted_at: int | None = None

    @property
    def used_spans(self) -> list[tuple[int, int]]:
        return (self._earlier + self._current)[-SPANS_KEPT:]

    def date(self, samples: list[Sample], booted_at: int) -> list[Sample]:
        if booted_at != self._booted_at:
            self._earlier, self._current, self._booted_at = self.used_spans, [], booted_at
        dated = [Sample(sample.time + booted_at, *sample[1:]) for sample in samples]
        for start, end in self._earlier:
            dated = [sample for sample in dated if not start <= sample.time < end]
        if dated:
            start, end = dated[0].time, dated[-1].time + dated[-1].seconds
            known_start, known_end = self._current[0] if self._current else (start, end)
            self._current = [(min(start, known_start), max(end, known_end))]
        return dated
