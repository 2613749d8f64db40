"""What has changed in Nomad since the inventory was last saved."""

from dataclasses import dataclass, field

from capacity.nomad.client import Json
from capacity.nomad.stubs import AllocationStub

JobKey = tuple[str, str]  # namespace and id


@dataclass
class Snapshot:
    scheduler: Json | None = None
    pools: list[Json] = field(default_factory=list)
    node_ids: set[str] = field(default_factory=set)
    changed_nodes: list[Json] = field(default_factory=list)
    job_statuses: dict[JobKey, str] = field(default_factory=dict)  # of those whose status has changed
    changed_jobs: dict[JobKey, Json] = field(default_factory=dict)
    parents: dict[JobKey, JobKey] = field(default_factory=dict)
    older_versions: dict[tuple[JobKey, int], dict[str, dict[str, str]]] = field(default_factory=dict)
    changed_allocations: list[AllocationStub] = field(default_factory=list)
    unlisted_allocations: list[str] = field(default_factory=list)
    denied_namespaces: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)

    def job_of(self, allocation: AllocationStub) -> JobKey:
        key = (allocation.namespace, allocation.job)
        while key in self.parents:
            key = self.parents[key]
        return key
