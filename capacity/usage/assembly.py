"""One workload's rows, as the samples that sizing and history take."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacity.sizing.samples import Floats, Ints, Run, Samples, merge
from capacity.usage.columns import ASKS, sample_column
from capacity.usage.instances import RunRows, expand
from capacity.usage.intervals import infer_seconds

_LATE_INTERVALS = 1.5  # a run that is one interval late may only have lost its first row


def assemble(groups: list[RunRows], time: Ints, quantities: dict[str, NDArray[Any]]) -> Samples:
    """`time` and `quantities` are the whole file's columns."""
    rows, run = expand(groups)
    values = {column: cells[rows].astype(np.float64) for column, cells in quantities.items()}
    samples = Samples([group.run for group in groups], run, time[rows].copy(), np.zeros_like(run), _declared(values))
    if ((np.diff(samples.time) <= 0) & (np.diff(run) == 0)).any():
        samples = merge([samples])
    samples = replace(samples, seconds=infer_seconds(samples.run, samples.time), values=_limited(samples))
    return replace(samples, runs=_with_starts(samples)).rounded()


def _declared(values: dict[str, Floats]) -> dict[str, Floats]:
    """Only what was measured or declared: an ask or limit of 0 is none."""
    for column in values.keys() & ASKS:
        values[column][values[column] == 0] = np.nan
    return {sample_column(column): cells for column, cells in values.items() if not np.isnan(cells).all()}


def _limited(samples: Samples) -> dict[str, Floats]:
    if "memory_ask_bytes" not in samples.values:
        return samples.values
    limit = samples.column("memory_limit_bytes")
    return samples.values | {"memory_limit_bytes": np.where(np.isnan(limit), samples.values["memory_ask_bytes"], limit)}


def _with_starts(samples: Samples) -> list[Run]:
    """A run that appears after the workload's data begins started there, unless it was only sampled a little later."""
    first = np.searchsorted(samples.run, np.arange(len(samples.runs)))
    appeared = samples.time[first]
    is_late = appeared - appeared.min() > _LATE_INTERVALS * samples.seconds[first]
    return [
        run._replace(started_at=time) if late and run.started_at is None else run
        for run, time, late in zip(samples.runs, appeared.tolist(), is_late.tolist(), strict=True)
    ]
