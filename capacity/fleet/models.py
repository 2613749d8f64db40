from datetime import timedelta

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from capacity.protocol import MAX_NAME_LENGTH, REPORT_SECONDS
from capacity.sizing.advice import Ask

DEFAULT_ENVIRONMENT = "default"
SILENT_AFTER = timedelta(seconds=3 * REPORT_SECONDS)
# By then, neither its capacity nor its instances count.
GONE_AFTER = timedelta(minutes=30)


class Policy(models.TextChoices):
    CAUTIOUS = "cautious"
    BALANCED = "balanced"
    AGGRESSIVE = "aggressive"


class Environment(models.Model):
    name = models.CharField(max_length=MAX_NAME_LENGTH, unique=True)
    policy = models.CharField(max_length=16, choices=Policy, default=Policy.BALANCED)
    # An admin's word that its scheduler keeps a reservation and a limit apart.
    oversubscription = models.BooleanField(default=False)
    mhz_per_core = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(100), MaxValueValidator(100_000)]
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class EnvironmentRule(models.Model):
    """The first rule whose conditions all hold places a node. Each is a glob, and an empty one always holds."""

    environment = models.ForeignKey(Environment, models.CASCADE, related_name="rules")
    position = models.PositiveIntegerField()
    pool = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    node_class = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    datacenter = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    label = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)  # KEY=GLOB, of the agent's or of Nomad's meta

    class Meta:
        ordering = ["position", "id"]

    def __str__(self) -> str:
        return f"rule for {self.environment}"


class NodeQuerySet(models.QuerySet["Node"]):
    def present(self) -> "NodeQuerySet":
        return self.filter(reported_at__gt=timezone.now() - GONE_AFTER, credential_hash__isnull=False)


class Node(models.Model):
    name = models.CharField(max_length=MAX_NAME_LENGTH, unique=True)
    environment = models.ForeignKey(Environment, models.PROTECT, null=True, related_name="nodes")  # once it reports
    credential_hash = models.CharField(max_length=64, unique=True, null=True, blank=True)  # null once revoked
    stand_in = models.BooleanField(default=False)  # as in protocol.Enrolment
    enrolled_at = models.DateTimeField(default=timezone.now)
    reported_at = models.DateTimeField(null=True)

    cpu_cores = models.FloatField(null=True)
    memory_bytes = models.BigIntegerField(null=True)
    cpu_used_cores = models.FloatField(null=True)
    memory_used_bytes = models.BigIntegerField(null=True)
    cgroup_version = models.PositiveSmallIntegerField(null=True)
    enforcing = models.BooleanField(default=False)
    agent_version = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    order_format = models.PositiveSmallIntegerField(default=1)
    labels = models.JSONField(default=dict)

    dropped_batches = models.BigIntegerField(default=0)
    refused_batches = models.BigIntegerField(default=0)
    last_refusal = models.TextField(blank=True)

    # Kept here so that an ordinary report writes one row, however many instances the node has.
    readings = models.JSONField(default=dict)  # instance key: [cores, bytes]
    inventory_hash = models.CharField(max_length=64, blank=True)

    objects = NodeQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_reporting(self) -> bool:
        return bool(self.credential_hash and self.reported_at and timezone.now() - self.reported_at < SILENT_AFTER)


class Kind(models.TextChoices):
    CGROUP = "cgroup", "cgroup"
    SYSTEMD = "systemd", "systemd service"
    CONTAINER = "container", "container"
    PROCESS = "process", "process group"
    NOMAD = "nomad", "Nomad task"
    IMPORTED = "imported", "imported"


class Workload(models.Model):
    """What is sized. Its ask and use are those of one instance; where instances' asks differ, the tightest."""

    environment = models.ForeignKey(Environment, models.PROTECT, related_name="workloads")
    name = models.CharField(max_length=MAX_NAME_LENGTH, db_index=True)
    kind = models.CharField(max_length=16, choices=Kind)
    # Imported with no environment: the first node that runs it says where it belongs.
    environment_assumed = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    instance_count = models.PositiveIntegerField(default=0)
    cpu_ask_cores = models.FloatField(null=True)
    cpu_limit_cores = models.FloatField(null=True)
    memory_ask_bytes = models.BigIntegerField(null=True)
    memory_limit_bytes = models.BigIntegerField(null=True)
    # For totals, since instances may differ. One with no limit counts as 0.
    cpu_limit_mean_cores = models.FloatField(null=True)
    memory_limit_mean_bytes = models.FloatField(null=True)
    cpu_used_cores = models.FloatField(null=True)
    memory_used_bytes = models.BigIntegerField(null=True)

    # Moves with its ask and its history, which outdates the advice.
    revision = models.BigIntegerField(default=0)

    class Meta:
        ordering = ["name", "id"]
        constraints = [models.UniqueConstraint(fields=["environment", "name"], name="one_workload_per_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def ask(self) -> Ask:
        return Ask(self.cpu_ask_cores, self.cpu_limit_cores, self.memory_ask_bytes, self.memory_limit_bytes)


class InstanceQuerySet(models.QuerySet["Instance"]):
    def running(self) -> "InstanceQuerySet":
        return self.filter(ended_at=None)


class Instance(models.Model):
    """One that runs or has just ended, with the limits that its kernel holds. History keeps the older ones."""

    workload = models.ForeignKey(Workload, models.CASCADE, related_name="instances")
    node = models.ForeignKey(Node, models.CASCADE, related_name="instances")
    key = models.CharField(max_length=MAX_NAME_LENGTH)
    label = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)  # its agent's name for the workload
    version = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True, db_index=True)

    cpu_limit_cores = models.FloatField(null=True)
    cpu_weight = models.IntegerField(null=True)
    cpuset = models.TextField(blank=True)
    memory_limit_bytes = models.BigIntegerField(null=True)
    memory_protected_bytes = models.BigIntegerField(null=True)

    objects = InstanceQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["node", "key"], name="one_instance_per_key")]

    def __str__(self) -> str:
        return f"{self.workload} on {self.node}"

    @property
    def cpu_used_cores(self) -> float | None:
        cores: float | None = self.node.readings.get(self.key, [None, None])[0]
        return cores

    @property
    def memory_used_bytes(self) -> int | None:
        used: int | None = self.node.readings.get(self.key, [None, None])[1]
        return used
