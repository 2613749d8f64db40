"""Agents' batches as columns."""

from collections.abc import Sequence

import numpy as np

from capacity.protocol import Sample, Task, Track
from capacity.sizing.samples import Floats, Run, Samples, merge

# A node's own totals are kept like one instance that never ends.
HOST = Task("host", "host", "process")

MEASURED = Sample._fields[2:]


def sample_table(samples: Sequence[Sample]) -> Floats:
    """A row per sample and a column per field, with NaN for None."""
    return np.array(samples, np.float64).reshape(-1, len(Sample._fields))


def samples_of(tracks: Sequence[tuple[str, Track]]) -> Samples:
    """Of one workload's tracks, each with the name of its node."""
    table = sample_table([sample for _, track in tracks for sample in track.samples])
    run = np.repeat(np.arange(len(tracks)), [len(track.samples) for _, track in tracks])
    limits = [(track.task.limits.cpu_limit_cores, track.task.limits.memory_limit_bytes) for _, track in tracks]
    cpu_limit, memory_limit = np.array(limits, np.float64).reshape(-1, 2)[run].T
    values = dict(zip(MEASURED, table.T[2:], strict=True)) | {
        # With no scheduler to reserve from, a task's limit is its ask.
        "cpu_ask_cores": cpu_limit,
        "cpu_limit_cores": cpu_limit,
        "memory_ask_bytes": memory_limit,
        "memory_limit_bytes": memory_limit,
    }
    runs = [
        # Keys are unique on their own node only.
        Run(f"{node}/{track.task.key}", track.task.started_at, track.task.version, node, track.lifetime_peak_bytes)
        for node, track in tracks
    ]
    time, seconds = table.T[:2].astype(np.int64)
    measured = {name: column for name, column in values.items() if not np.isnan(column).all()}
    return merge([Samples(runs, run, time, seconds, measured)]).rounded()
