from capacity.cluster.models import Allocation, JobTask
from capacity.fleet.models import Instance, Workload


def environments_of(workload: Workload) -> set[int]:
    """A Nomad task is one workload, even where its allocations lie in several environments."""
    found = {workload.environment_id}
    found.update(Instance.objects.running().filter(workload=workload).values_list("node__environment", flat=True))
    if task := JobTask.objects.filter(workload=workload).first():
        allocations = Allocation.objects.filter(job=task.job_id, group=task.group, ended_at=None, client__isnull=False)
        found.update(allocations.values_list("client__environment", flat=True))
    return found
