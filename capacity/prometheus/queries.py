"""Series over a stretch of time, fetched in pieces that the server can bear."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from capacity.prometheus.client import Client, TooMuchError
from capacity.prometheus.traces import STEP_SECONDS, Labels, Trace, combined
from capacity.units import HOUR

MAX_POINTS = 11_000  # in one series of a range query
_GROW_AFTER_QUERIES = 50  # so that one busy moment does not slow all the rest


class Window(NamedTuple):
    """In whole steps."""

    start: int
    end: int


class _Series(msgspec.Struct):
    metric: dict[str, str]
    values: msgspec.Raw = msgspec.Raw(b"[]")


class _Matrix(msgspec.Struct):
    result: list[_Series] | None


Found = list[tuple[Labels, Trace]]


class Queries:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._steps = MAX_POINTS
        self._successes = 0

    def labels(self, selector: str, window: Window) -> list[dict[str, str]]:
        """Read from the index alone, so it is cheap, and may name a series that has no reading just then."""
        form = {"match[]": selector, "start": str(window.start), "end": f"{window.end - 1}.999"}
        try:
            return self._client.ask("series", form, list[dict[str, str]])
        except TooMuchError:
            if window.end - window.start <= HOUR:
                raise
        middle = (window.start + window.end) // 2
        halves = Window(window.start, middle), Window(middle, window.end)
        return list({frozenset(each.items()): each for half in halves for each in self.labels(selector, half)}.values())

    def raw(self, selector: str, window: Window) -> Found:
        """The readings as they were scraped: none is skipped, repeated or extrapolated."""

        def ask(piece: Window) -> _Matrix:
            query = f"{selector}[{piece.end - piece.start}s]"
            return self._client.ask("query", {"query": query, "time": piece.end}, _Matrix)

        return self._gather(ask, window)

    def stepped(self, selector: str, window: Window, by: str | None = None) -> Found:
        """The highest reading in each step that has one, at the step's end."""
        query = f"max_over_time({selector}[{STEP_SECONDS}s])"
        query = f"max by ({by}) ({query})" if by else query

        def ask(piece: Window) -> _Matrix:
            times = {"start": piece.start + STEP_SECONDS, "end": piece.end, "step": STEP_SECONDS}
            return self._client.ask("query_range", {"query": query, **times}, _Matrix)

        return self._gather(ask, window)

    def _gather(self, ask: Callable[[Window], _Matrix], window: Window) -> Found:
        parts = defaultdict(list)
        for matrix in self._pieces(ask, window):
            for series in matrix.result or ():
                series.metric.pop("__name__", None)
                parts[tuple(sorted(series.metric.items()))].append(_parse(series.values))
        return [(dict(labels), combined(traces)) for labels, traces in parts.items()]

    def _pieces(self, ask: Callable[[Window], _Matrix], window: Window) -> Iterator[_Matrix]:
        start = window.start
        while start < window.end:
            steps = min(self._steps, (window.end - start) // STEP_SECONDS)
            try:
                yield ask(Window(start, start + steps * STEP_SECONDS))
            except TooMuchError:
                if steps == 1:
                    raise
                self._steps, self._successes = (steps + 1) // 2, 0
                continue
            start += steps * STEP_SECONDS
            self._successes += 1
            if self._successes % _GROW_AFTER_QUERIES == 0:
                self._steps = min(2 * self._steps, MAX_POINTS)


def _parse(values: msgspec.Raw) -> Trace:
    """From `[[time, "value"], ...]`."""
    numbers = np.fromstring(bytes(values).translate(None, b'[]" \n'), sep=",")
    trace = Trace(numbers[::2], numbers[1::2])
    return trace.where(np.isfinite(trace.value) & (trace.value >= 0))
