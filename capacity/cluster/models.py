"""Nomad's own units, MHz and MiB, stay in these rows. Workloads get cores and bytes."""

from django.db import models

from capacity.fleet.models import Environment, Node, Workload
from capacity.protocol import MAX_NAME_LENGTH


class Cluster(models.Model):
    """The one row about the cluster as a whole."""

    synced_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    scheduler = models.JSONField(null=True)  # its configuration; null where the token may not read it

    def __str__(self) -> str:
        return "the Nomad cluster"


class Pool(models.Model):
    name = models.CharField(max_length=MAX_NAME_LENGTH, unique=True)
    spec = models.JSONField()

    def __str__(self) -> str:
        return self.name


class Client(models.Model):
    """A Nomad node, with or without an agent."""

    nomad_id = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    environment = models.ForeignKey(Environment, models.PROTECT, related_name="clients")
    agent = models.OneToOneField(Node, models.SET_NULL, null=True, related_name="client")
    spec = models.JSONField()  # resources, attributes, meta, pool, class, datacenter and eligibility

    def __str__(self) -> str:
        return self.name


class Job(models.Model):
    """Periodic and dispatched children have no row: their allocations belong to the parent's."""

    namespace = models.CharField(max_length=MAX_NAME_LENGTH)
    nomad_id = models.CharField(max_length=MAX_NAME_LENGTH)
    type = models.CharField(max_length=16)
    status = models.CharField(max_length=16)
    version = models.BigIntegerField()
    modify_index = models.BigIntegerField()  # JobModifyIndex
    # Of the whole job but for its counts, its tasks' resources and Nomad's bookkeeping.
    fingerprint = models.CharField(max_length=64)
    spec = models.JSONField()  # as Nomad gives it, without the parts that may hold secrets

    class Meta:
        constraints = [models.UniqueConstraint(fields=["namespace", "nomad_id"], name="one_job_per_id")]

    def __str__(self) -> str:
        return f"{self.namespace}/{self.nomad_id}"


class JobTask(models.Model):
    """What the job asks for one workload."""

    workload = models.OneToOneField(Workload, models.CASCADE, related_name="job_task")
    job = models.ForeignKey(Job, models.CASCADE, related_name="tasks")
    group = models.CharField(max_length=MAX_NAME_LENGTH)
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    driver = models.CharField(max_length=MAX_NAME_LENGTH)
    cpu_mhz = models.BigIntegerField()
    cores = models.IntegerField()
    memory_mib = models.BigIntegerField()
    memory_max_mib = models.BigIntegerField()  # 0 is unset and -1 is no limit
    mhz_per_core = models.FloatField(null=True)  # converts its ask; null with no node to go by
    oversubscribed = models.BooleanField(default=False)  # Nomad has confirmed that `memory_max` counts

    def __str__(self) -> str:
        return f"{self.job}/{self.group}/{self.name}"


class Allocation(models.Model):
    nomad_id = models.CharField(max_length=64, unique=True)
    job = models.ForeignKey(Job, models.CASCADE, related_name="allocations")
    group = models.CharField(max_length=MAX_NAME_LENGTH)
    client = models.ForeignKey(Client, models.SET_NULL, null=True, related_name="allocations")
    job_version = models.BigIntegerField()
    status = models.CharField(max_length=16)  # ClientStatus
    ended_at = models.DateTimeField(null=True)  # null while it holds capacity
    resources = models.JSONField()  # by task

    def __str__(self) -> str:
        return self.nomad_id
