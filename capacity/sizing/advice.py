"""What sizing is told and what it answers."""

from dataclasses import dataclass, field
from typing import Literal

from capacity.units import DAY

PROVISIONAL_AFTER_SECONDS = DAY
SHRINK_AFTER_SECONDS = 6 * DAY

# waiting: only growth is advised. provisional: numbers are shown, but a shrink cannot be approved yet.
Maturity = Literal["waiting", "provisional", "ready"]
PolicyName = Literal["cautious", "balanced", "aggressive"]


@dataclass(frozen=True)
class Ask:
    """What one instance declares. `None` is nothing declared."""

    cpu_cores: float | None = None
    cpu_limit_cores: float | None = None
    memory_bytes: int | None = None
    memory_limit_bytes: int | None = None


@dataclass(frozen=True)
class Tuning:
    """What an operator has said about one workload. `None` leaves it to the data."""

    startup_seconds: int | None = None
    cpu_floor_cores: float | None = None
    cpu_ceiling_cores: float | None = None
    memory_floor_bytes: int | None = None
    memory_ceiling_bytes: int | None = None


@dataclass(frozen=True)
class Tried:
    """A shrink that was taken back."""

    number: str  # as `Advice` names it
    harmful: float
    safe: float | None  # what it had before; `None` was no limit


@dataclass(frozen=True)
class Context:
    now: int
    oversubscription: bool = False
    node_memory_bytes: int | None = None
    ask: Ask | None = None  # the ask in force, where it is known better than history knows it
    policy: PolicyName = "balanced"
    tuning: Tuning = Tuning()
    is_running: bool = True
    group_memory_bytes: int = 0  # what the tasks that must share its node reserve
    heap_bytes: int | None = None  # the most that its runtime is set to take for a heap, such as a JVM's -Xmx
    scaling_target_ratio: float | None = None  # the share of its CPU ask at which an autoscaler adds a replica
    tried: tuple[Tried, ...] = ()


@dataclass(frozen=True)
class Startup:
    seconds: int
    cpu_cores: float | None
    memory_bytes: int | None


@dataclass(frozen=True)
class Finding:
    code: str
    message: str  # plain words, with the evidence


@dataclass(frozen=True)
class Use:
    """Of one instance: means over the last day that has data, and the peak on record."""

    cpu_cores: float | None = None
    memory_bytes: int | None = None
    memory_peak_bytes: int | None = None


@dataclass(frozen=True)
class Advice:
    """For one instance. `None` is no answer: keep the ask."""

    maturity: Maturity
    history_seconds: int  # how long the workload has been observed
    ask: Ask
    use: Use
    cpu_cores: float | None = None
    cpu_limit_cores: float | None = None
    memory_bytes: int | None = None  # the hard limit, unless `memory_max_bytes` is set
    memory_max_bytes: int | None = None
    startup: Startup | None = None
    # No start was seen and the kernel's lifetime peak is unknown, so a lower limit needs a written override.
    startup_unbounded: bool = False
    unseen_start_bytes: int = 0  # the lifetime peak, where that is all there is to go by
    findings: list[Finding] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)  # plain words, by the name of the number

    @property
    def hard_limit_bytes(self) -> int | None:
        return self.memory_max_bytes or self.memory_bytes
