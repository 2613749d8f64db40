"""Recorded use, on one clock for all workloads, so that those that peak together count together."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Start:
    """The most that one instance takes while it starts. `None` is that no start has been seen."""

    cpu_cores: float | None
    memory_bytes: int | None


@dataclass(frozen=True)
class Usage:
    """A row for each workload and a column for each step, of one instance. NaN is unmeasured."""

    rows: Mapping[str, int]  # by `TaskAsk.workload`
    since: int
    step_seconds: int
    cpu_cores: NDArray[np.float32]  # means
    memory_bytes: NDArray[np.float32]  # peaks
    starts: Mapping[str, Start] = field(default_factory=dict)
