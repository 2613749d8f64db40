"""How a simulated workload behaves. Its past and its live readings come from the same curves."""

from dataclasses import dataclass

import numpy as np

from capacity.protocol import Kind, Limits, Task
from capacity.sizing.samples import Floats, Ints
from capacity.units import DAY, HOUR, MIB

REPLICA_STAGGER_SECONDS = 120
SATURDAY = 2  # 1970 began on a Thursday


@dataclass(frozen=True)
class Service:
    environment: str
    name: str
    kind: Kind
    nodes: tuple[str, ...]  # one for each replica
    limits: Limits
    cpu_cores: float
    memory_bytes: float
    first_start: int
    every_seconds: int  # between deploys, kills or scheduled runs
    run_seconds: int | None = None  # set for a batch job
    daily_swing: float = 0.3
    weekend_share: float = 1
    warm_up_seconds: int = 0
    warm_up_factor: float = 1
    leak_bytes_per_second: float = 0
    leader_factor: float = 1

    def starts(self, replica: int, now: int) -> range:
        return range(self.first_start + replica * REPLICA_STAGGER_SECONDS, now + 1, self.every_seconds)

    def end_of(self, started_at: int) -> int:
        return started_at + (self.run_seconds or self.every_seconds)

    def task(self, replica: int, started_at: int) -> Task:
        deployed = not self.run_seconds and not self.leak_bytes_per_second
        version = f"1.{(started_at - self.first_start) // self.every_seconds if deployed else 0}"
        return Task(f"{self.name}.{replica}.{started_at}", self.name, self.kind, started_at, version, self.limits)

    def use(self, replica: int, time: Ints, age: Ints, seconds: Ints, random: np.random.Generator) -> dict[str, Floats]:
        """The measured columns of samples at those times, with the instance that old."""
        hour_angle = 2 * np.pi * (time % DAY - 14 * HOUR) / DAY
        weekday = np.interp((time / DAY - SATURDAY) % 7, [0, 0.3, 2, 2.3, 7], [1, 0, 0, 1, 1])
        load = (1 + self.daily_swing * np.cos(hour_angle)) * (self.weekend_share + (1 - self.weekend_share) * weekday)
        size = self.leader_factor if replica == 0 else 1
        # A warm-up climbs for its first fifth, holds, and then lets go.
        warming = (age < self.warm_up_seconds) * np.minimum(1, 0.4 + 3 * age / max(self.warm_up_seconds, 1))
        wanted_cores = self.cpu_cores * size * (load * random.lognormal(0, 0.12, len(time)) + 4 * warming)
        memory = self.memory_bytes * size * (0.85 + 0.15 * load) * random.normal(1, 0.012, len(time))
        memory = (
            np.maximum(memory, self.memory_bytes * self.warm_up_factor * warming) + self.leak_bytes_per_second * age
        )

        cap, limit = self.limits.cpu_limit_cores or np.inf, self.limits.memory_limit_bytes or np.inf
        peak = np.minimum(memory * (1.01 + random.exponential(0.012, len(time))), limit)
        mean = np.minimum(memory, peak)
        throttled = np.maximum(0, 1 - cap / wanted_cores)
        killed = (age + seconds >= self.every_seconds) & (peak >= limit) & (self.leak_bytes_per_second > 0)
        return {
            "cpu_cores": np.minimum(wanted_cores, cap),
            "cpu_peak_cores": np.minimum(wanted_cores * random.uniform(1.2, 1.6, len(time)), cap),
            "memory_mean_bytes": mean,
            "memory_peak_bytes": peak,
            "memory_anon_bytes": 0.9 * mean,
            "memory_cache_bytes": np.minimum(0.1 * mean + 40 * MIB, limit - 0.9 * mean),
            "cpu_throttled_ratio": throttled,
            "oom_kills": killed.astype(np.float64),
        }
