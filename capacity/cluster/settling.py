"""Bringing Nomad's workloads in line with the stored inventory. It makes no call to Nomad."""

from django.db.models import F

from capacity.cluster.asks import job_ask
from capacity.cluster.declaring import update_task
from capacity.cluster.models import JobTask, Pool
from capacity.cluster.namesakes import make_room
from capacity.cluster.placing import move_clients
from capacity.cluster.sites import Sites
from capacity.fleet.asks import columns_of
from capacity.fleet.models import Workload
from capacity.nomad.client import Json

_SWITCH = "MemoryOversubscriptionEnabled"
# Any other may take `memory` for the limit, whatever the scheduler says.
_DRIVERS_WITH_MEMORY_MAX = ("docker", "exec", "exec2", "java", "podman", "raw_exec")


def settle(scheduler: Json | None) -> None:
    """Call it in a transaction that holds the cluster's row."""
    move_clients()
    sites, oversubscribed = Sites(), _oversubscribed_pools(scheduler)
    for task in JobTask.objects.select_related("workload").order_by("workload"):
        reach = sites.reach(task)
        mhz_per_core = reach.capped_mhz_per_core if task.cpu_hard_limit else reach.mhz_per_core
        facts = {
            "mhz_per_core": mhz_per_core or task.mhz_per_core,
            "node_memory_mib": reach.memory_mib,
            "oversubscribed": sites.pool(task) in oversubscribed and task.driver in _DRIVERS_WITH_MEMORY_MAX,
        }
        update_task(task, facts)
        _update_workload(task, sites)


def _oversubscribed_pools(scheduler: Json | None) -> set[str]:
    """A pool may overrule the cluster, so one that the token cannot see is not confirmed."""
    if scheduler is None:
        return set()
    own = {
        name: (spec.get("SchedulerConfiguration") or {}).get(_SWITCH)
        for name, spec in Pool.objects.values_list("name", "spec")
    }
    return {name for name, switch in own.items() if (scheduler.get(_SWITCH) if switch is None else switch)}


def _update_workload(task: JobTask, sites: Sites) -> None:
    workload = task.workload
    environment_id = sites.environment_id(task, workload.environment_id)
    if environment_id != workload.environment_id:
        make_room(workload, environment_id)
    fields = {
        "environment_id": environment_id,
        "instance_count": sites.instance_count(task),
        **columns_of(job_ask(task)),
    }
    if any(getattr(workload, name) != value for name, value in fields.items()):
        Workload.objects.filter(pk=workload.pk).update(**fields, revision=F("revision") + 1)
