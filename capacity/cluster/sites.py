"""Where jobs run and may run, read once for all of them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

from capacity.cluster.models import Allocation, Client, Job, JobTask
from capacity.fleet.models import DEFAULT_ENVIRONMENT
from capacity.fleet.workloads import environment_named


@dataclass(frozen=True)
class Reach:
    """The nodes of a job's pool and datacenters. The fastest converts its ask, since a MHz buys the least there."""

    environments: Counter[int]
    mhz_per_core: float | None
    capped_mhz_per_core: float | None
    memory_mib: int | None


class Sites:
    def __init__(self) -> None:
        columns = ("environment", "mhz_per_core", "capped_mhz_per_core", "schedulable_memory_mib")
        self._clients = list(
            Client.objects.exclude(status="down").values_list("spec__NodePool", "spec__Datacenter", *columns)
        )
        jobs = Job.objects.values_list("pk", "spec__NodePool", "spec__Datacenters")
        self._jobs = {pk: (str(pool or "default"), tuple(datacenters or ["*"])) for pk, pool, datacenters in jobs}
        self._reach = cache(self._find_reach)
        self._live = defaultdict(list)
        live = Allocation.objects.filter(ended_at=None, wanted=True)
        for job_id, group, *rest in live.values_list("job", "group", "client__environment", "resources", "states"):
            self._live[job_id, group].append(rest)

    def pool(self, task: JobTask) -> str:
        return self._jobs[task.job_id][0]

    def reach(self, task: JobTask) -> Reach:
        return self._reach(*self._jobs[task.job_id])

    def instance_count(self, task: JobTask) -> int:
        """A task that runs before or after the others borrows their room, so it counts only while it runs."""
        return sum(
            states.get(task.name, {}).get("state") == "running" if task.phase in ("prestart", "poststop") else True
            for _, resources, states in self._live[task.job_id, task.group]
            if task.name in resources
        )

    def environment_id(self, task: JobTask, present: int | None) -> int:
        """Where most of its allocations lie. It stays on a tie, and while it has none but could run where it is."""
        counts = Counter(environment for environment, *_ in self._live[task.job_id, task.group] if environment)
        if not counts:
            counts = self.reach(task).environments
            if present and (present in counts or not counts or not task.declared):
                return present
        most: int | None = max(counts, key=lambda each: (counts[each], each == present, -each), default=None)
        return most or environment_named(DEFAULT_ENVIRONMENT).pk

    def _find_reach(self, pool: str, datacenters: tuple[str, ...]) -> Reach:
        rows = [
            row[2:]
            for row in self._clients
            if pool in ("all", str(row[0] or "default")) and any(fnmatchcase(str(row[1]), glob) for glob in datacenters)
        ]
        largest = (max(filter(None, (row[column] for row in rows)), default=None) for column in (1, 2, 3))
        return Reach(Counter(row[0] for row in rows), *largest)
