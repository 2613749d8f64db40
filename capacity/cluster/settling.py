"""Bringing Nomad's workloads in line with the stored inventory. It makes no call to Nomad."""

from django.db.models import F

from capacity.cluster.declaring import update_task
from capacity.cluster.models import JobTask
from capacity.cluster.namesakes import make_room
from capacity.cluster.placing import move_clients
from capacity.cluster.sites import Sites
from capacity.fleet.models import Workload
from capacity.nomad.client import Json


def settle(scheduler: Json | None) -> None:
    """Call it in a transaction that holds the cluster's row."""
    move_clients()
    sites = Sites(scheduler)
    for task in JobTask.objects.select_related("workload").order_by("workload_id"):
        update_task(task, sites.task_fields(task))
        workload = task.workload
        fields = sites.workload_fields(task, workload.environment_id)
        if fields["environment_id"] != workload.environment_id:
            make_room(workload, fields["environment_id"])
        if any(getattr(workload, name) != value for name, value in fields.items()):
            Workload.objects.filter(pk=workload.pk).update(**fields, revision=F("revision") + 1)
