"""When to report next. Times are seconds since boot."""

import math
import random

from capacity.protocol import REPORT_SECONDS

NEWS_SECONDS = 3  # the least time between two reports that tasks set off
FOLLOW_UP_SECONDS = 10  # by then a new instance has samples to draw
MAX_RETRY_SECONDS = 30


class Schedule:
    def __init__(self) -> None:
        self._last = self._regular = -math.inf
        self._news = math.inf
        self._follow_ups: list[float] = []
        self._retry: float | None = None
        self._retry_seconds = 1

    @property
    def due(self) -> float:
        if self._retry is not None:
            return self._retry
        return min(self._regular, self._news, *(max(each, self._last + NEWS_SECONDS) for each in self._follow_ups[:1]))

    def soon(self) -> None:
        self._news = min(self._news, self._last + NEWS_SECONDS)

    def at_once(self) -> None:
        self._news = -math.inf

    def after_start(self, now: float) -> None:
        self.soon()
        self._follow_ups.append(now + FOLLOW_UP_SECONDS)

    def sending(self, now: float) -> None:
        """News that comes while the report is under way calls for another."""
        self._last, self._news = now, math.inf
        self._follow_ups = [each for each in self._follow_ups if each > now]

    def answered(self, report_seconds: int) -> None:
        self._regular = self._last + min(max(report_seconds, 1), 5 * REPORT_SECONDS)
        self._retry, self._retry_seconds = None, 1

    def failed(self, now: float) -> None:
        # The jitter keeps a fleet from coming back all at once.
        self._retry = now + self._retry_seconds * random.uniform(0.5, 1)
        self._retry_seconds = min(2 * self._retry_seconds, MAX_RETRY_SECONDS)
