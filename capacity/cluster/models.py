"""Nomad's own units, MHz and MiB, stay in these rows. Workloads get cores and bytes."""

from django.db import models
from django.utils import timezone

from capacity.fleet.models import Environment, Node, Workload
from capacity.protocol import MAX_NAME_LENGTH

GONE = "gone"  # the status of a job or an allocation that Nomad has forgotten


class Cluster(models.Model):
    """The one row about the cluster as a whole."""

    synced_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    scheduler = models.JSONField(null=True)  # its configuration; null where the token may not read it
    # When the last pass began that was denied no namespace. It saw every allocation older than that.
    complete_at = models.DateTimeField(null=True)
    # Whoever writes the inventory must find this as they read it.
    revision = models.BigIntegerField(default=0)
    leased_until = models.DateTimeField(null=True)  # only spares two workers the same work
    wanted_again = models.BooleanField(default=False)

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
    name = models.TextField()
    environment = models.ForeignKey(Environment, models.PROTECT, related_name="clients")
    agent = models.OneToOneField(Node, models.SET_NULL, null=True, related_name="client")
    spec = models.JSONField()  # resources, attributes, meta, pool, class, datacenter and eligibility
    modify_index = models.BigIntegerField(default=0)

    # From `spec`, so that totals and asks need not read it.
    status = models.CharField(max_length=16, default="ready")
    cpu_cores = models.IntegerField(default=0)
    memory_mib = models.BigIntegerField(default=0)
    schedulable_memory_mib = models.BigIntegerField(default=0)
    mhz_per_core = models.FloatField(null=True)  # the real speed
    capped_mhz_per_core = models.FloatField(null=True)  # what `cpu_hard_limit` takes for one core

    def __str__(self) -> str:
        return self.name


class Job(models.Model):
    """Periodic and dispatched children have no row: their allocations belong to the parent's."""

    namespace = models.CharField(max_length=MAX_NAME_LENGTH)
    nomad_id = models.TextField()
    type = models.CharField(max_length=16)
    status = models.CharField(max_length=16)  # Nomad's, or GONE
    version = models.BigIntegerField()
    modify_index = models.BigIntegerField()  # JobModifyIndex
    # Of the whole job but for its counts, its tasks' resources and Nomad's bookkeeping.
    fingerprint = models.CharField(max_length=64)
    spec = models.JSONField()  # as Nomad gives it, without the parts that may hold secrets
    task_versions = models.JSONField(default=dict)  # as `capacity.nomad.jobs.task_versions` gives them

    class Meta:
        constraints = [models.UniqueConstraint(fields=["namespace", "nomad_id"], name="one_job_per_id")]

    def __str__(self) -> str:
        return f"{self.namespace}/{self.nomad_id}"


class JobTask(models.Model):
    """What the job asks for one workload."""

    workload = models.OneToOneField(Workload, models.CASCADE, related_name="job_task")
    job = models.ForeignKey(Job, models.CASCADE, related_name="tasks")
    group = models.TextField()
    name = models.TextField()
    driver = models.TextField()
    cpu_mhz = models.BigIntegerField()
    cores = models.IntegerField()
    memory_mib = models.BigIntegerField()
    memory_max_mib = models.BigIntegerField()  # 0 is unset and -1 is no limit
    mhz_per_core = models.FloatField(null=True)  # converts its ask; null with no node to go by
    oversubscribed = models.BooleanField(default=False)  # Nomad has confirmed that `memory_max` counts
    declared = models.BooleanField(default=True)  # false once the job no longer has it, or has gone
    phase = models.CharField(max_length=16, default="main")  # as `capacity.nomad.groups.phase_of` gives it
    cpu_hard_limit = models.BooleanField(default=False)
    secrets_mib = models.BigIntegerField(default=0)  # the scheduler adds it to both memory values
    heap_bytes = models.BigIntegerField(null=True)
    heap_follows_memory = models.BooleanField(default=False)
    scaling_target_ratio = models.FloatField(null=True)
    neighbours_memory_mib = models.BigIntegerField(default=0)
    node_memory_mib = models.BigIntegerField(null=True)  # schedulable on the largest node of its pool and datacenters

    def __str__(self) -> str:
        return f"{self.job}/{self.group}/{self.name}"


class Allocation(models.Model):
    nomad_id = models.CharField(max_length=64, unique=True)
    job = models.ForeignKey(Job, models.CASCADE, related_name="allocations")
    group = models.TextField()
    client = models.ForeignKey(Client, models.SET_NULL, null=True, related_name="allocations")
    job_version = models.BigIntegerField()
    status = models.CharField(max_length=16)  # ClientStatus
    ended_at = models.DateTimeField(null=True, db_index=True)  # null while it holds capacity
    resources = (
        models.JSONField()
    )  # by task: cpu_mhz, cores, memory_mib and memory_max_mib, and any core_ids or devices
    shared_resources = models.JSONField(default=dict)  # DiskMB and Ports
    states = models.JSONField(default=dict)  # by task: state, restarts, and oom_killed_at in Unix seconds
    versions = models.JSONField(default=dict)  # by task, as it was placed
    wanted = models.BooleanField(default=True)  # the scheduler has not told it to stop
    modify_index = models.BigIntegerField(null=True)  # null once Nomad no longer lists it
    # Who may still send its samples, once its client has gone or has another agent.
    former_agent = models.ForeignKey(Node, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return self.nomad_id


class WaitingTrack(models.Model):
    """An agent's samples of an allocation that no sync has seen yet."""

    allocation = models.CharField(max_length=MAX_NAME_LENGTH, db_index=True)
    node = models.ForeignKey(Node, models.CASCADE, related_name="+")
    environment = models.ForeignKey(Environment, models.PROTECT, related_name="+")
    received_at = models.DateTimeField(default=timezone.now, db_index=True)
    blob = models.BinaryField()  # a batch with one track

    def __str__(self) -> str:
        return f"samples of allocation {self.allocation}"
