"""Workloads with a week of history, whose advice can be accepted."""

from capacity.cluster.models import Job, JobTask
from capacity.fleet.models import Kind, Workload
from capacity.fleet.workloads import environment_named
from capacity.recommendations.models import Recommendation
from capacity.units import GIB, MIB
from tests.support.pipeline import give_history, steady_history

# Nothing dials it but an undo's preview, which must find it closed.
UNREACHABLE_NOMAD = {"NOMAD_ADDR": "http://127.0.0.1:1"}


def live_workload(node, name, *, instances=1, limit=GIB, cap=None, using=100 * MIB):
    for _ in range(instances):
        task = node.start(name, limit=limit, using=using)
        node.set_limits(task.key, cpu_limit_cores=cap)
    node.report()
    workload = node.workload(task)
    give_history(workload, steady_history(7, memory=using))
    if cap:  # a history of means would leave a cap as it is
        Recommendation.objects.filter(workload=workload).update(cpu_limit_cores=cap / 2)
    return Workload.objects.get(pk=workload.pk)


def nomad_workload(name, *, count=3):
    """As a sync would store it: 4,000 MHz and 2 GiB, on cores of 2,000 MHz. With a count of 1, a resize is downtime."""
    task = {"Name": "app", "Driver": "docker", "Resources": {"CPU": 4000, "MemoryMB": 2048}}
    group = {"Name": "web", "Count": count, "Update": {"MaxParallel": 1}, "Tasks": [task]}
    job = Job.objects.create(
        namespace="default",
        nomad_id=name,
        type="service",
        status="running",
        version=1,
        modify_index=1,
        spec={"ID": name, "Type": "service", "TaskGroups": [group]},
    )
    asks = {"cpu_ask_cores": 2, "memory_ask_bytes": 2 * GIB, "memory_limit_bytes": 2 * GIB, "instance_count": count}
    workload = Workload.objects.create(
        environment=environment_named("default"), name=f"default/{name}/web/app", kind=Kind.NOMAD, **asks
    )
    sizes = {"cpu_mhz": 4000, "cores": 0, "memory_mib": 2048, "memory_max_mib": 0, "mhz_per_core": 2000}
    JobTask.objects.create(workload=workload, job=job, group="web", name="app", driver="docker", **sizes)
    give_history(workload, steady_history(7))
    return Workload.objects.get(pk=workload.pk)


def limit(mib):
    return {"memory_max_bytes": mib * MIB}
