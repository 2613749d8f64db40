"""A fleet as the scheduler sees it. Asks are in Nomad's MHz and MiB, since its rules round and compare in those."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

Algorithm = Literal["binpack", "spread"]
Phase = Literal["prestart", "sidecar", "main", "poststop"]
# For each group, the index of each of its allocations' hosts. One that has no place is left out.
Placement = Sequence[Sequence[int]]

PLAIN_MHZ_PER_CORE = 1000  # for hosts outside Nomad
SYSTEM_TYPES = ("system", "sysbatch")


@dataclass(frozen=True)
class Host:
    id: str
    name: str
    # What the scheduler may hand out: the total, which a factor may have inflated, less what is reserved.
    cpu_mhz: int
    memory_mib: int
    # What the machine really has.
    cpu_cores: float
    memory_bytes: int
    mhz_per_core: float = PLAIN_MHZ_PER_CORE
    reserved_cpu_mhz: int = 0
    reserved_memory_mib: int = 0
    reservable_cores: int = 0
    disk_mib: int | None = None  # None is never short
    datacenter: str = "default"
    pool: str = "default"
    node_class: str = ""
    environment: str = "default"
    is_eligible: bool = True  # for new allocations
    monthly_price: float | None = None
    model: str = ""  # for one that a plan adds, the name of the node that it is like
    # What the machine uses outside its tasks.
    system_cores: float = 0
    system_bytes: int = 0
    # Nomad's node, for its attributes, meta, drivers, volumes and networks. Outside Nomad, only "Meta": its labels.
    spec: Mapping[str, Any] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class TaskAsk:
    workload: str  # its key in `Usage`
    cpu_mhz: int
    memory_mib: int
    cores: int = 0
    phase: Phase = "main"
    memory_limit_mib: int | None = None


class Size(NamedTuple):
    """What one allocation holds. Each of its `cores` also takes its host's `mhz_per_core`, beyond `cpu_mhz`."""

    cpu_mhz: int
    memory_mib: int
    disk_mib: int
    cores: int


@dataclass(frozen=True)
class Group:
    """Tasks that are placed together. Outside Nomad, each workload is a job of one group and one task."""

    job: str  # with its namespace
    name: str
    count: int  # a system job has one on each host that takes it, whatever this says
    tasks: tuple[TaskAsk, ...]
    type: Literal["service", "batch", "system", "sysbatch"] = "service"
    priority: int = 50
    disk_mib: int = 0
    datacenters: tuple[str, ...] = ("*",)
    pool: str = "all"
    is_unread: bool = False  # only its allocations are known, and none of its rules
    # Nomad's own, for constraints, affinities, spreads, drivers, ports, volumes and devices.
    job_spec: Mapping[str, Any] = field(default_factory=dict, repr=False)
    spec: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def label(self) -> str:
        return f"{self.job}/{self.name}" if self.name else self.job

    @property
    def is_system(self) -> bool:
        return self.type in SYSTEM_TYPES

    @cached_property
    def size(self) -> Size:
        cpu_mhz = _most_at_once((task.phase, task.cpu_mhz) for task in self.tasks if not task.cores)
        memory_mib = _most_at_once((task.phase, task.memory_mib) for task in self.tasks)
        return Size(cpu_mhz, memory_mib, self.disk_mib, sum(task.cores for task in self.tasks))


def _most_at_once(asks: Iterable[tuple[Phase, int]]) -> int:
    total = {"prestart": 0, "sidecar": 0, "main": 0, "poststop": 0}
    for phase, ask in asks:
        total[phase] += ask
    return max(total["sidecar"] + max(total["prestart"], total["main"]), total["poststop"])


@dataclass(frozen=True)
class Fleet:
    hosts: Sequence[Host]
    groups: Sequence[Group]
    placement: Placement  # as it is now
    algorithm: Algorithm = "binpack"
    # By workload, the larger asks of jobs that are being deployed. `groups` has what their allocations hold.
    deploying: Mapping[str, TaskAsk] = field(default_factory=dict)
