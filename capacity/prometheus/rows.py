"""An instance's readings as a row for each run and step that has any."""

import numpy as np

from capacity.prometheus.events import events
from capacity.prometheus.queries import Window
from capacity.prometheus.runs import Life
from capacity.prometheus.traces import STALE_SECONDS, STEP_SECONDS, Trace
from capacity.sizing.samples import COLUMNS, Floats, Ints, Run, Samples

_DECLARED = ("cpu_ask_cores", "cpu_limit_cores", "memory_ask_bytes", "memory_limit_bytes")
_STEP_BITS = 32


def rows_of(life: Life, window: Window) -> Samples:
    readings, identity = life.readings, life.instance.identity
    grid = _Grid(life)
    step_ends = (grid.time + STEP_SECONDS).astype(np.float64)
    values = {
        "memory_peak_bytes": grid.highest(_plausible(readings.memory, "memory_peak_bytes")),
        "memory_anon_bytes": grid.highest(_plausible(readings.anonymous, "memory_anon_bytes")),
        "cpu_cores": _cpu_cores(life, grid),
        "cpu_throttled_ratio": np.minimum(readings.cpu_throttled_ratio.at(step_ends), 1),
        "oom_kills": _kills(life, grid),
        "scraped": np.ones(len(step_ends)),
    }
    for name in _DECLARED:
        values[name] = _plausible(getattr(readings, name), name).at(step_ends, STEP_SECONDS).round(3)
    runs = [
        # With no start to tell it from the run before, a run needs a key of its own.
        Run(f"{identity.key}@{time:.0f}" if start is None else identity.key, start, identity.version, identity.node)
        for time, start in life.beginnings
    ]
    seconds = np.full(len(step_ends), max(STEP_SECONDS, life.interval_seconds))
    is_measured = ~(
        np.isnan(values["cpu_cores"]) & np.isnan(values["memory_peak_bytes"]) & np.isnan(values["oom_kills"])
    )
    kept = is_measured & (window.start <= grid.time) & (grid.time < window.end)
    measured = {name: column for name, column in values.items() if not np.isnan(column[kept]).all()}
    return Samples(runs, grid.run, grid.time, seconds, measured).take(kept)


class _Grid:
    def __init__(self, life: Life) -> None:
        self._restarts = np.array([beginning.time for beginning in life.beginnings[1:]])
        traces = life.pulse, life.readings.memory, life.readings.anonymous
        cells = [self._cells(trace.time) for trace in traces]
        self._rows = np.unique(np.concatenate([each[np.diff(each, prepend=-1) != 0] for each in cells]))
        self.run, self.time = self._rows >> _STEP_BITS, self._rows % 2**_STEP_BITS * STEP_SECONDS

    def highest(self, trace: Trace) -> Floats:
        column = np.full(len(self._rows), np.nan)
        np.fmax.at(column, self._rows_of(trace.time), trace.value)
        return column

    def total(self, time: Floats, amounts: Floats) -> Floats:
        """NaN where there is nothing to add."""
        rows, size = self._rows_of(time), len(self._rows)
        return np.where(np.bincount(rows, minlength=size), np.bincount(rows, amounts, size), np.nan)

    def run_at(self, time: Floats) -> Ints:
        return np.searchsorted(self._restarts, time, "right")

    def _cells(self, time: Floats) -> Ints:
        return self.run_at(time) << _STEP_BITS | time.astype(np.int64) // STEP_SECONDS

    def _rows_of(self, time: Floats) -> Ints:
        return np.searchsorted(self._rows, self._cells(time))


def _plausible(trace: Trace, column: str) -> Trace:
    """Exporters write 0, or a huge number, for memory that they did not measure and for a limit that is not set."""
    return trace.where((trace.value > 0) & (trace.value <= COLUMNS[column].ceiling))


def _cpu_cores(life: Life, grid: _Grid) -> Floats:
    time, used = life.readings.cpu_cores
    seconds, is_sound = np.ones(len(time)), np.ones(len(time), bool)
    if life.readings.cpu_seconds.time.size:
        time, counter = life.readings.cpu_seconds
        time, used, seconds = time[:-1], np.diff(counter), np.diff(time)
        is_sound = (used >= 0) & (seconds <= life.pulse.longest_pause_seconds())
    is_sound &= used <= seconds * COLUMNS["cpu_cores"].ceiling
    return grid.total(time[is_sound], used[is_sound]) / grid.total(time[is_sound], seconds[is_sound])


def _kills(life: Life, grid: _Grid) -> Floats:
    """A kill goes to the last reading before it was counted, which is of the run that it ended."""
    counted_at, kills = events(life.readings.kills, life.pulse, is_new=life.is_new)
    time = life.pulse.time
    following = np.searchsorted(time, counted_at)
    before, after = time[np.maximum(following - 1, 0)], time[np.minimum(following, len(time) - 1)]
    return grid.total(np.where(counted_at - before < STALE_SECONDS, before, after), kills)
