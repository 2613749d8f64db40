"""The fields of Nomad's job that bear on placement, with Nomad's defaults."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Amount = Annotated[int, Meta(ge=0)]
Name = Annotated[str, Meta(min_length=1)]


class _Block(Struct, rename="pascal"):
    pass


class Constraint(_Block):
    l_target: str = ""
    r_target: str = ""
    operand: str = "="


class Affinity(Constraint):
    weight: Annotated[int, Meta(ge=-100, le=100)] = 50


class Target(_Block):
    value: str = ""
    percent: Annotated[int, Meta(ge=0, le=100)] = 0


class Spread(_Block):
    attribute: Name
    weight: Annotated[int, Meta(ge=0, le=100)] = 50
    spread_target: list[Target] = []


class _Placed(_Block, kw_only=True):
    constraints: list[Constraint] = []
    affinities: list[Affinity] = []


class Port(_Block):
    value: int = 0
    host_network: str = ""
    ignore_collision: bool = False


class Network(_Block):
    mode: str = ""
    m_bits: int = 0
    reserved_ports: list[Port] = []
    dynamic_ports: list[Port] = []


class Device(_Placed):
    name: Name
    count: Amount = 1


class Numa(_Block):
    affinity: str = ""


class Resources(_Block):
    cpu: Amount = field(default=0, name="CPU")
    cores: Amount = 0
    memory_mb: Amount = field(default=0, name="MemoryMB")
    memory_max_mb: int = field(default=0, name="MemoryMaxMB")
    secrets_mb: Amount = field(default=0, name="SecretsMB")
    networks: list[Network] = []
    devices: list[Device] = []
    numa: Numa | None = field(default=None, name="NUMA")

    def __post_init__(self) -> None:
        self.cpu, self.memory_mb = self.cpu or (0 if self.cores else 100), self.memory_mb or 300


class Lifecycle(_Block):
    hook: Literal["", "prestart", "poststart", "poststop"] = ""
    sidecar: bool = False


class SidecarTask(_Block):
    driver: str = ""
    resources: dict[str, object] = {}


class Connect(_Block):
    sidecar_service: dict[str, object] | None = None
    gateway: dict[str, object] | None = None
    sidecar_task: SidecarTask = field(default_factory=SidecarTask)


class Service(_Block):
    name: str = ""
    provider: str = ""
    cluster: str = ""
    connect: Connect | None = None


class Vault(_Block):
    cluster: str = ""


class Task(_Placed):
    name: Name
    driver: str = ""
    kind: str = ""
    kill_signal: str = ""
    lifecycle: Lifecycle | None = None
    resources: Resources = field(default_factory=Resources)
    services: list[Service] = []
    vault: Vault | None = None


class Volume(_Block):
    type: str = "host"
    source: str = ""
    read_only: bool = False
    sticky: bool = False
    per_alloc: bool = False


class Disk(_Block):
    size_mb: Amount = field(default=300, name="SizeMB")
    sticky: bool = False


class TaskGroup(_Placed):
    name: Name
    tasks: Annotated[list[Task], Meta(min_length=1)]
    count: Amount = 1
    spreads: list[Spread] = []
    ephemeral_disk: Disk = field(default_factory=Disk)
    networks: list[Network] = []
    volumes: dict[str, Volume] = {}
    services: list[Service] = []


class Job(_Placed):
    task_groups: list[TaskGroup]
    id: str = field(default="", name="ID")
    name: str = ""
    namespace: str = ""
    type: Literal["", "service", "batch", "system", "sysbatch"] = ""
    priority: Amount = 0
    datacenters: list[str] = []
    node_pool: str = ""
    spreads: list[Spread] = []
    submit_time: int = 0

    def __post_init__(self) -> None:
        if not (self.id or self.name):
            raise ValueError("it has no ID")
        self.id, self.type, self.priority = self.id or self.name, self.type or "service", self.priority or 50
        self.namespace, self.node_pool = self.namespace or "default", self.node_pool or "default"
        self.datacenters = self.datacenters or ["*"]
