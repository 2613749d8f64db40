"""What the journal holds. Times are Unix seconds."""

from dataclasses import dataclass, field

from capacity.protocol import Hold, Order, Outcome, Watch
from enforcement.agent.orders.managers.base import ManagerKind, Runs, Settings
from enforcement.agent.orders.managers.cgroup import Place


@dataclass
class Edit:
    """One value, as it was written through one manager."""

    change: int
    workload: str
    field: str
    manager: ManagerKind
    name: str  # the manager's, for the cgroup, unit or container
    place: Place
    old: Settings
    new: Settings

    @property
    def subject(self) -> tuple[str, str]:
        return self.name, self.field


@dataclass
class Claim:
    """A change's hand in one workload."""

    change: int
    workload: str
    hold: Hold | None = None
    watch: Watch | None = None
    watched_since: float = 0
    is_superseded: bool = False
    lowers_memory: bool = False
    lowers_cpu: bool = False
    versions: list[str | None] = field(default_factory=list)
    oom_kills: int = 0
    vacancies: int = 0  # instances that have ended and have yet to be replaced
    restarts_seen: int = 0
    restarts_told: int = 0  # by the managers
    runs: dict[str, Runs] = field(default_factory=dict)  # what each manager last told
    settled: list[str] = field(default_factory=list)  # the keys of running instances that have had the values
    left_alone: list[str] = field(default_factory=list)  # and of those that were declined
    reapplied: dict[str, list[float]] = field(default_factory=dict)  # when, by instance
    has_given_up: bool = False
    has_told_refusal: bool = False
    declined_for: list[str] = field(default_factory=list)  # reasons that have been told


@dataclass
class Write:
    """Is in the journal from before the first write until all is read back."""

    edits: list[Edit]
    claim: Claim  # as it is to be once the write has succeeded
    order: Order | None = None
    # The kernel's limit, where the agent lowers it ahead of the manager.
    scaffold: list[Edit] = field(default_factory=list)
    bystanders: Settings = field(default_factory=dict)


@dataclass
class Answer:
    order: Order
    outcome: Outcome


@dataclass
class Boosted:
    task_key: str
    until: float
    edits: list[Edit] = field(default_factory=list)
    steady: dict[str, float] = field(default_factory=dict)  # the values that it has raised, as they were


@dataclass
class Undoing:
    """An undo that has yet to succeed."""

    change: int
    harm: str = ""  # empty where the server asked for it
    has_failed: bool = False


@dataclass
class Records:
    answers: list[Answer] = field(default_factory=list)
    unfinished: list[Write] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)  # oldest first
    claims: list[Claim] = field(default_factory=list)  # oldest change first
    boosts: list[Boosted] = field(default_factory=list)
    undone: list[int] = field(default_factory=list)
    undoing: list[Undoing] = field(default_factory=list)
    host_kills: int = 0  # the machine's count, to tell whether any happened while no agent ran
