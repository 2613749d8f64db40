"""What a plan found, as it is stored and served. Amounts are cores and bytes, and `None` is unknown."""

from typing import Literal

from msgspec import Struct

from capacity.packing.scenario import Shape

FORMAT_VERSION = 1


class Range(Struct, frozen=True):
    """Over several runs, since Nomad is random."""

    least: float
    median: float
    most: float


class Amount(Struct, frozen=True):
    cpu_cores: float
    memory_bytes: int


class Unplaced(Struct, frozen=True):
    group: str
    count: int
    reason: str  # what is exhausted or what rules the nodes out, in plain words


class Move(Struct, frozen=True):
    group: str
    from_node: str
    to_node: str


class NodeRisk(Struct, frozen=True):
    """From replaying recorded use on one node."""

    used: Amount  # mean
    peak: Amount
    memory_overflow_minutes: float
    cpu_contention_minutes: float
    storm: Amount  # when all of its tasks start at once


class Risk(Struct, frozen=True):
    days: float  # of history replayed
    measured_share: float  # of the asked memory; the rest is taken to use all that it asks
    memory_overflow_minutes: float
    cpu_contention_minutes: float
    overflow_node_day_share: float
    contention_node_minute_share: float
    storm_overflow_nodes: list[str]


class NodeLoad(Struct, frozen=True):
    name: str
    datacenter: str
    is_eligible: bool
    allocations: int
    physical: Amount
    schedulable: Amount
    asked: Amount
    risk: NodeRisk | None


class Layout(Struct, frozen=True):
    """One placement. Its nodes are those that are kept and paid for."""

    nodes: list[NodeLoad]
    monthly_cost: float | None
    risk: Risk | None
    unplaced: list[Unplaced] = []


class Scheduling(Struct, frozen=True):
    """Nomad placing everything afresh on today's nodes."""

    algorithm: str
    nodes_used: Range
    allocations_unplaced: Range
    # Blast radius: of the worst node to lose.
    allocations_lost: Range
    services_lost: Range  # with every replica on it
    risk: Risk | None


class Draining(Struct, frozen=True):
    nodes: list[str]  # in order
    moves: list[Move]
    spare_nodes: int  # that can still be lost afterwards
    lower_bound: int  # no placement needs fewer nodes, spares aside
    nodes_to_add: int = 0  # where today's are too few
    why_no_more: str = ""
    moves_left_out: int = 0  # that follow those listed


class ShapeOutcome(Struct, frozen=True):
    shape: Shape
    node_count: int | None  # spares included; `None` if something fits on none
    monthly_cost: float | None
    risk: Risk | None
    unplaced: list[Unplaced] = []


class Headroom(Struct, frozen=True):
    free: Amount
    stranded: Amount  # free, but beside too little of the other resource to be of use
    largest_by_memory: Amount  # the largest asks that still fit on one node
    largest_by_cpu: Amount


class Loss(Struct, frozen=True):
    name: str
    allocations: int
    unplaced: list[Unplaced]


class Concentration(Struct, frozen=True):
    group: str
    count: int
    level: Literal["node", "datacenter"]
    place: str


class Resilience(Struct, frozen=True):
    nodes: list[Loss]  # only those whose loss leaves something unplaced
    datacenters: list[Loss]
    concentrated: list[Concentration]  # services with all their replicas in one place
    nodes_left_out: int = 0  # beyond the worst, which are listed
    concentrated_left_out: int = 0


class Share(Struct, frozen=True):
    """Of the memory that is asked, system jobs aside."""

    value: str
    target_percent: float
    actual_percent: float
    after_percent: float  # once the moves are made


class SpreadAdvice(Struct, frozen=True):
    job: str
    hcl: str


class Idle(Struct, frozen=True):
    level: Literal["node", "datacenter"]
    name: str
    reason: str


class Balance(Struct, frozen=True):
    attribute: str
    shares: list[Share]
    moves: list[Move]
    spreads: list[SpreadAdvice]
    idle: list[Idle]
    idle_left_out: int = 0


class Forecast(Struct, frozen=True):
    """Of daily peaks. Days are ISO dates in UTC."""

    resource: Literal["cpu", "memory"]
    measure: Literal["asked", "used"]
    capacity: float | None
    past_days: list[str]
    past: list[float | None]
    days: list[str] = []  # empty with too little history
    expected: list[float] = []
    low: list[float] = []  # a 90% interval
    high: list[float] = []
    growth_per_day: float | None = None
    runs_out_on: str | None = None
    runs_out_earliest: str | None = None
    summary: str = ""  # in plain words, also of too little history


class Result(Struct, frozen=True):
    """`before` is today. The rest is under the scenario, and `after` is once `draining` is done."""

    fits: bool  # on today's nodes
    summary: str
    unplaced: list[Unplaced]
    before: Layout
    after: Layout
    draining: Draining
    scheduling: list[Scheduling]  # the scenario's algorithm first
    shapes: list[ShapeOutcome]  # cheapest first
    headroom: Headroom
    resilience: Resilience  # on today's nodes
    resilience_after: Resilience
    balance: Balance
    caveats: list[str]  # such as each constraint that could not be evaluated
    forecasts: list[Forecast] = []
