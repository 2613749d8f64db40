"""Agents' batches as columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from capacity.cluster.asks import allocation_ask
from capacity.cluster.claims import Match
from capacity.fleet.asks import asks_of, columns_of
from capacity.protocol import Sample, Task, Track
from capacity.sizing.advice import Ask
from capacity.sizing.samples import Floats, Run, Samples, merge

# A node's own totals are kept like one instance that never ends.
HOST = Task("host", "host", "process")

MEASURED = Sample._fields[2:]


class Sourced(NamedTuple):
    """A track, the name of its node, and the Nomad task that it is of, if any."""

    node: str
    track: Track
    match: Match | None = None

    def asks(self) -> dict[str, float | None]:
        """A Nomad task's reservations are its allocation's. Its limits are the kernel's, which is what it ran under."""
        held = asks_of(self.track.task.limits)
        if not self.match:
            return held
        ask = allocation_ask(self.match.task, self.match.allocation)
        cap = ask.cpu_limit_cores if held["cpu_limit_cores"] is None else held["cpu_limit_cores"]
        return columns_of(ask) | {"cpu_limit_cores": cap, "memory_limit_bytes": held["memory_limit_bytes"]}

    def run(self) -> Run:
        """An agent may know what a job does not, such as which image a tag meant."""
        run = run_of(self.node, self.track.task, self.track.lifetime_peak_bytes)
        if not self.match:
            return run
        versions = filter(None, (run.version, self.match.allocation.versions.get(self.match.task.name)))
        return run._replace(version=" ".join(versions) or None)


def sample_table(samples: Sequence[Sample]) -> Floats:
    """A row per sample and a column per field, with NaN for None."""
    return np.array(samples, np.float64).reshape(-1, len(Sample._fields))


def run_of(node: str, task: Task, lifetime_peak_bytes: int | None = None) -> Run:
    # Keys are unique on their own node only.
    return Run(f"{node}/{task.key}", task.started_at, task.version, node, lifetime_peak_bytes)


def samples_of(tracks: Sequence[Sourced]) -> Samples:
    """Of one workload's tracks."""
    table = sample_table([sample for each in tracks for sample in each.track.samples])
    run = np.repeat(np.arange(len(tracks)), [len(each.track.samples) for each in tracks])
    asks = [each.asks() for each in tracks]
    values = dict(zip(MEASURED, table.T[2:], strict=True))
    values |= {name: np.array([ask.get(name) for ask in asks], np.float64)[run] for name in columns_of(Ask())}
    runs = [each.run() for each in tracks]
    time, seconds = table.T[:2].astype(np.int64)
    measured = {name: column for name, column in values.items() if not np.isnan(column).all()}
    return merge([Samples(runs, run, time, seconds, measured)]).rounded()
