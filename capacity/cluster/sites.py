"""Where jobs run and may run, read once for all of them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.db.models import Count

from capacity.cluster.asks import job_ask
from capacity.cluster.models import Allocation, Client, Job, JobTask, Pool
from capacity.fleet.asks import columns_of
from capacity.fleet.models import DEFAULT_ENVIRONMENT
from capacity.fleet.workloads import environment_named
from capacity.nomad.client import Json
from capacity.nomad.jobs import may_run_in

_SWITCH = "MemoryOversubscriptionEnabled"
# Any other may take `memory` for the limit, whatever the scheduler says.
_DRIVERS_WITH_MEMORY_MAX = ("docker", "exec", "exec2", "java", "podman", "raw_exec")


@dataclass(frozen=True)
class _Reach:
    """The nodes of a job's pool and datacenters. The fastest converts its ask, since a MHz buys the least there."""

    environments: Counter[int]
    mhz_per_core: float | None
    capped_mhz_per_core: float | None
    memory_mib: int | None


class Sites:
    def __init__(self, scheduler: Json | None) -> None:
        columns = ("environment", "mhz_per_core", "capped_mhz_per_core", "schedulable_memory_mib")
        clients = Client.objects.exclude(status="down")
        self._clients = list(clients.values_list("spec__NodePool", "spec__Datacenter", *columns))
        jobs = Job.objects.values_list("pk", "spec__NodePool", "spec__Datacenters")
        self._jobs = {pk: (str(pool or "default"), tuple(datacenters or ["*"])) for pk, pool, datacenters in jobs}
        self._reach = cache(self._find_reach)
        self._oversubscribed = _oversubscribed_pools(scheduler)
        self._live = defaultdict(list)
        live = Allocation.objects.filter(ended_at=None, wanted=True)
        alike = live.values_list("job", "group", "client__environment", "resources", "states").annotate(Count("id"))
        for job_id, group, *rest in alike:
            self._live[job_id, group].append(rest)

    def task_fields(self, task: JobTask) -> dict[str, Any]:
        pool, datacenters = self._jobs[task.job_id]
        reach = self._reach(pool, datacenters)
        mhz_per_core = reach.capped_mhz_per_core if task.cpu_hard_limit else reach.mhz_per_core
        return {
            "mhz_per_core": mhz_per_core or task.mhz_per_core,
            "node_memory_mib": reach.memory_mib,
            "oversubscribed": pool in self._oversubscribed and task.driver in _DRIVERS_WITH_MEMORY_MAX,
        }

    def workload_fields(self, task: JobTask, environment_id: int | None) -> dict[str, Any]:
        """Of a task that has its `task_fields`, and is in that environment now."""
        placed = self._environment_id(task, environment_id)
        return {"environment_id": placed, "instance_count": self._instance_count(task), **columns_of(job_ask(task))}

    def _instance_count(self, task: JobTask) -> int:
        """A task that runs before or after the others borrows their room, so it counts only while it runs."""
        borrows = task.phase in ("prestart", "poststop")
        return sum(
            count
            for _, resources, states, count in self._live[task.job_id, task.group]
            if task.name in resources and (not borrows or states.get(task.name, {}).get("state") == "running")
        )

    def _environment_id(self, task: JobTask, present: int | None) -> int:
        """Where most of its allocations lie. It stays on a tie, and while it has none but could run where it is."""
        counts: Counter[int] = Counter()
        for environment, _, _, count in self._live[task.job_id, task.group]:
            counts.update({environment: count} if environment else {})
        if not counts:
            counts = self._reach(*self._jobs[task.job_id]).environments
            if present and (present in counts or not counts or not task.declared):
                return present
        most = max(counts, key=lambda each: (counts[each], each == present, -each), default=None)
        return most or environment_named(DEFAULT_ENVIRONMENT).pk

    def _find_reach(self, pool: str, datacenters: tuple[str, ...]) -> _Reach:
        rows = [row[2:] for row in self._clients if may_run_in(pool, datacenters, str(row[0] or ""), str(row[1]))]
        largest = (max(filter(None, (row[column] for row in rows)), default=None) for column in (1, 2, 3))
        return _Reach(Counter(row[0] for row in rows), *largest)


def _oversubscribed_pools(scheduler: Json | None) -> set[str]:
    """A pool may overrule the cluster, so one that the token cannot see is not confirmed."""
    if scheduler is None:
        return set()
    pools = Pool.objects.values_list("name", "spec")
    own = {name: (spec.get("SchedulerConfiguration") or {}).get(_SWITCH) for name, spec in pools}
    return {name for name, switch in own.items() if (scheduler.get(_SWITCH) if switch is None else switch)}
