"""What agent and server say to each other. Standard library only, Python 3.10 and later.

Both calls are POSTs of gzipped JSON with `Authorization: Bearer ...`, and both answer in plain JSON. A dataclass
travels as an object and a `Sample` as an array. Readers ignore fields that they do not know, and a field that is added
needs a default, so that agents and servers of different ages can talk. Errors are `{"detail": "why"}`.

    ENROL_PATH    with an agent token          Enrolment -> Credential
    REPORT_PATH   with the node's credential   Report -> Reply

Times are Unix seconds. `None` is unmeasured and 0 is measured; for a limit, `None` is no limit.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

ENROL_PATH = "/agent/v1/enrol"
REPORT_PATH = "/agent/v1/report"

REPORT_SECONDS = 60
# How often a node reports while a change that touches it is open.
ATTENTIVE_REPORT_SECONDS = 2

MAX_NAME_LENGTH = 255
MAX_REASON_LENGTH = 1000
MAX_REPORT_BYTES = 16 * 2**20  # before compression
# A batch with a sample further ahead of the server's clock than this is refused.
MAX_SECONDS_AHEAD = 600

# Of orders, holds and undos. A node is sent none in a format that its agent does not name.
ORDER_FORMAT = 2
LIFTED = 0  # in `Values`: no limit, or no protection

Kind = Literal["cgroup", "systemd", "container", "process"]


class Sample(NamedTuple):
    """Use from `time` on, measured over `seconds`. Memory is the working set; anon and cache are at their highest."""

    time: int
    seconds: int
    cpu_cores: float | None = None
    cpu_peak_cores: float | None = None
    memory_mean_bytes: int | None = None
    memory_peak_bytes: int | None = None
    memory_anon_bytes: int | None = None
    memory_cache_bytes: int | None = None
    cpu_throttled_ratio: float | None = None
    cpu_pressure_ratio: float | None = None
    memory_pressure_ratio: float | None = None
    oom_kills: int | None = None


@dataclass(frozen=True)
class Limits:
    """What the kernel holds."""

    cpu_limit_cores: float | None = None
    cpu_weight: int | None = None  # on cgroup v2's scale, 1 to 10000
    cpuset: str | None = None
    memory_limit_bytes: int | None = None
    memory_protected_bytes: int | None = None


@dataclass(frozen=True)
class NomadTask:
    """All that a node can tell without reading a task's environment. The server knows the job and the group."""

    allocation: str
    name: str


@dataclass(frozen=True)
class Task:
    """One instance. Its `key` outlasts a restart of the agent and is never used for another run."""

    key: str
    workload: str
    kind: Kind
    started_at: int | None = None
    version: str | None = None
    limits: Limits = Limits()
    nomad: NomadTask | None = None  # then `workload` is "TASK-ALLOCATION", as Nomad names a container


@dataclass
class Track:
    """An instance's samples, taken under `task.limits`."""

    task: Task
    samples: list[Sample]
    # The kernel's peak since the start, page cache included. It bounds a start that nobody saw.
    lifetime_peak_bytes: int | None = None


@dataclass
class Batch:
    """What is spooled. Sending it again, under the same `key`, changes nothing."""

    key: str
    tracks: list[Track]
    host: list[Sample] = field(default_factory=list)


@dataclass
class Running:
    """An instance that is alive, and its latest reading."""

    task: Task
    cpu_cores: float | None = None
    memory_bytes: int | None = None


@dataclass
class Outcome:
    """What came of an order or an undo. `refused` left all as it was; after `failed`, see what was read back."""

    order: int
    result: Literal["applied", "refused", "failed"]
    reason: str = ""
    before: Limits | None = None
    after: Limits | None = None  # read back from the kernel


@dataclass(frozen=True)
class Event:
    """What an agent did or saw by itself about a change. Sending it again, under the same `key`, changes nothing.

    undone, undo_failed   it saw harm, and took the change back on this node or could not
    reapplied             it put a hold's values back after another writer
    fight                 another writer kept changing them, so it has stopped
    declined              it left a new instance alone, such as one of another version or with a new ask
    refused               it has not managed to give an instance a hold's values, and keeps trying
    """

    key: str
    change: int
    kind: Literal["undone", "undo_failed", "reapplied", "fight", "declined", "refused"]
    reason: str = ""


@dataclass
class Status:
    """The node as it is now. It is never spooled, so a backlog cannot bring back the past."""

    cpu_cores: float
    memory_bytes: int
    running: list[Running]
    cpu_used_cores: float | None = None
    memory_used_bytes: int | None = None
    cgroup_version: Literal[1, 2] | None = None
    enforcing: bool = False
    agent_version: str = ""
    labels: dict[str, str] = field(default_factory=dict)  # "environment" places the node
    dropped_batches: int = 0  # lost to a full or broken spool, ever
    # Sent until a report that carried them is answered, and again whenever their order is.
    outcomes: list[Outcome] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)  # kept on disk until a report that carried them is answered
    order_format: int = 1


@dataclass
class Report:
    status: Status
    batches: list[Batch] = field(default_factory=list)


@dataclass(frozen=True)
class Values:
    """What to write: typed numbers, never a path or a command. `None` leaves a value alone."""

    memory_max_bytes: int | None = None
    memory_protected_bytes: int | None = None
    cpu_weight: int | None = None  # as in `Limits`
    cpu_limit_cores: float | None = None


@dataclass(frozen=True)
class Boost:
    """For an instance's first seconds. It only ever raises a value, and never touches the memory limit."""

    seconds: int
    values: Values


@dataclass(frozen=True)
class Vitals:
    """How a workload fared over a stretch of time. `enforcement.agent.harm` measures and compares them."""

    seconds: int = 0
    oom_kills: int = 0
    restarts: int = 0
    cpu_throttled_ratio: float | None = None
    cpu_pressure_ratio: float | None = None
    memory_pressure_ratio: float | None = None


@dataclass(frozen=True)
class Watch:
    """The agent undoes the change by itself if, until then, the workload fares worse than before."""

    until: int
    before: Vitals = Vitals()
    startup_seconds: int = 0  # throttling and pressure count from this age on


@dataclass(frozen=True)
class Order:
    """A change on one instance. It is repeated until its outcome arrives."""

    id: int
    task_key: str
    values: Values
    change: int = 0  # never used for another change, by any server
    watch: Watch | None = None


@dataclass(frozen=True)
class Hold:
    """Values that a workload keeps through restarts and other writers, for as long as replies name them.

    A new instance gets them only if it runs one of `versions`, and starts with what the change wrote or replaced.
    """

    change: int
    workload: str  # as the agent names it
    values: Values
    replaced: tuple[Values, ...] = ()  # with LIFTED where there was no limit
    versions: tuple[str | None, ...] = (None,)
    boost: Boost | None = None
    watch: Watch | None = None


@dataclass(frozen=True)
class Undo:
    """Put back all that this node wrote for a change, also where its task is not running. Repeated like an order."""

    id: int
    change: int


@dataclass
class Refusal:
    batch: int  # its position in the report
    reason: str


@dataclass
class Reply:
    """Every batch of the report is now stored or refused, and may leave the spool."""

    clock: float
    report_seconds: int = REPORT_SECONDS
    orders: list[Order] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)  # all of this node's
    undos: list[Undo] = field(default_factory=list)


@dataclass
class Enrolment:
    """A name that a reporting node already holds is answered with 409, unless that one is a stand-in."""

    name: str
    # The server's own local agent. It gives way to a real agent of its name, so that one machine is one node.
    stand_in: bool = False


@dataclass
class Credential:
    """Speaks for one node alone."""

    secret: str
