import secrets
from collections.abc import Mapping

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from capacity.accounts.models import User
from capacity.fleet.models import Environment, Instance, Node, Workload
from capacity.protocol import MAX_NAME_LENGTH
from capacity.units import DAY, HOUR
from enforcement.changes.numbers import NAMES


class State(models.TextChoices):
    PENDING = "pending"
    APPROVED = "approved"
    APPLYING = "applying"
    WATCHING = "watching"
    DONE = "done"
    REJECTED = "rejected"
    REFUSED = "refused"
    STALE = "stale"
    EXPIRED = "expired"
    FAILED = "failed"
    ROLLED_BACK = "rolled_back"
    ROLLBACK_FAILED = "rollback_failed"


# One that is being watched is not among them: a newer change may take over from it.
OPEN_STATES = [State.PENDING, State.APPROVED, State.APPLYING]
UNENDED_STATES = [*OPEN_STATES, State.WATCHING]


class Route(models.TextChoices):
    LIVE = "live"
    JOB = "job"


def new_order_id() -> int:
    """Agents remember orders for good, so ids must not repeat when a database is restored or begun anew."""
    return secrets.randbits(53)


class Change(models.Model):
    """A request to alter a workload's ask. Its state moves only through `transitions.move`."""

    workload = models.ForeignKey(Workload, models.PROTECT, related_name="changes")
    route = models.CharField(max_length=16, choices=Route)
    state = models.CharField(max_length=16, choices=State, default=State.PENDING, db_index=True)
    key = models.BigIntegerField(default=new_order_id, db_index=True)  # what agents know it by
    revision = models.PositiveIntegerField(default=1)  # moves with each edit

    # As in `numbers.NAMES`. Null stays as it is.
    cpu_cores = models.FloatField(null=True)
    cpu_limit_cores = models.FloatField(null=True)
    cpu_weight = models.IntegerField(null=True)
    memory_bytes = models.BigIntegerField(null=True)
    memory_max_bytes = models.BigIntegerField(null=True)
    memory_protected_bytes = models.BigIntegerField(null=True)
    startup_seconds = models.IntegerField(null=True)
    startup_cpu_limit_cores = models.FloatField(null=True)
    startup_cpu_weight = models.IntegerField(null=True)
    startup_memory_protected_bytes = models.BigIntegerField(null=True)
    before = models.JSONField(default=dict)  # a `numbers.Current`, of all that its route can set
    ledger = models.JSONField(default=dict)  # its route's own notes

    requester = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")  # null is Trimtab
    # Who last wrote the numbers. Null is Trimtab, for advice that nobody edited.
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    earlier_authors = models.ManyToManyField(User, related_name="+")  # and the setters of other bounds
    from_advice = models.BooleanField(default=False)  # also where a person's floor or ceiling shaped that advice
    decider = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    note = models.TextField(blank=True)
    override = models.TextField(blank=True)  # why a limit that history speaks against is wanted anyway
    overridden_bytes = models.BigIntegerField(null=True)  # the need that the override was written against
    # It was approved by itself, by a person who was told that the service would go down.
    downtime_accepted = models.BooleanField(default=False)
    reason = models.TextField(blank=True)  # what it waits for, or why it ended as it did

    created_at = models.DateTimeField(default=timezone.now)
    decided_at = models.DateTimeField(null=True)
    written_at = models.DateTimeField(null=True)  # from when something may have been written
    ended_at = models.DateTimeField(null=True)
    leased_until = models.DateTimeField(null=True)
    is_paused = models.BooleanField(default=False)  # its window closed on it, so it has given up its turn

    vitals_before = models.JSONField(default=dict)  # a `protocol.Vitals`
    watched_until = models.DateTimeField(null=True, db_index=True)
    watch_due_at = models.DateTimeField(null=True)
    in_force = models.BooleanField(default=False, db_index=True)  # its numbers are meant to hold now
    drift = models.TextField(blank=True)  # how they have since been undone by someone else

    # Its state stays as it is until the rollback has ended.
    is_rolling_back = models.BooleanField(default=False, db_index=True)
    rollback_reason = models.TextField(blank=True)
    rollback_began_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["workload"], condition=models.Q(state__in=OPEN_STATES), name="one_open_change_per_workload"
            )
        ]

    def __str__(self) -> str:
        return f"change {self.pk} to {self.workload}"

    def get_absolute_url(self) -> str:
        return reverse("change", args=[self.pk])

    @property
    def numbers(self) -> dict[str, float]:
        return {name: value for name in NAMES if (value := getattr(self, name)) is not None}

    @property
    def memory_limits_before(self) -> list[int | None]:
        limits: list[int | None] = self.before.get("memory_max_bytes", [None])
        return limits

    @property
    def memory_before_bytes(self) -> int | None:
        return self.memory_limits_before[0]

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES

    def store(self, **fields: object) -> None:
        """Writes these alone, so that nothing that another has just written is lost."""
        Change.objects.filter(pk=self.pk).update(**fields)
        vars(self).update(fields)

    def write_down(self, notes: Mapping[str, object]) -> None:
        self.store(ledger={**self.ledger, **notes})

    def mark_written(self) -> None:
        if not self.written_at:
            self.store(written_at=timezone.now())


class Approval(models.Model):
    """Of the numbers as they now stand. An edit deletes them, and the audit log keeps them."""

    change = models.ForeignKey(Change, models.CASCADE, related_name="approvals")
    approver = models.ForeignKey(User, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["change", "approver"], name="one_approval_per_person")]

    def __str__(self) -> str:
        return f"{self.approver}'s approval of {self.change}"


class StepState(models.TextChoices):
    ORDERED = "ordered"
    APPLIED = "applied"
    REFUSED = "refused"
    FAILED = "failed"
    SKIPPED = "skipped"  # the instance ended first, or the order was withdrawn
    UNANSWERED = "unanswered"


class Step(models.Model):
    """A live change on one instance, or its undoing on one node: what the node fetches, and what came of it."""

    change = models.ForeignKey(Change, models.CASCADE, related_name="steps")
    order_id = models.BigIntegerField(default=new_order_id, unique=True)
    node = models.ForeignKey(Node, models.PROTECT)
    instance = models.ForeignKey(Instance, models.SET_NULL, null=True)
    instance_key = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    is_undo = models.BooleanField(default=False)
    state = models.CharField(max_length=16, choices=StepState, default=StepState.ORDERED)
    reason = models.TextField(blank=True)
    before = models.JSONField(null=True)  # each a `protocol.Limits`
    read_back = models.JSONField(null=True)
    ordered_at = models.DateTimeField(default=timezone.now)
    answered_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["change", "node", "instance_key"], name="one_step_per_instance")]

    def __str__(self) -> str:
        return f"{self.change} on {self.node}"

    @property
    def memory_before_bytes(self) -> int | None:
        return (self.before or {}).get("memory_limit_bytes")

    @property
    def memory_read_back_bytes(self) -> int | None:
        return (self.read_back or {}).get("memory_limit_bytes")


class HeardEvent(models.Model):
    """So that a node's event counts once."""

    node = models.ForeignKey(Node, models.CASCADE, db_index=False)
    key = models.CharField(max_length=MAX_NAME_LENGTH)
    change = models.ForeignKey(Change, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["node", "key"], name="one_event_per_key")]

    def __str__(self) -> str:
        return f"event {self.key}"


class Rules(models.Model):
    """How an environment's changes are approved and rolled out. One with no row has the defaults."""

    environment = models.OneToOneField(Environment, models.CASCADE, related_name="change_rules")
    approvers_needed = models.PositiveSmallIntegerField(
        default=1, validators=[MinValueValidator(1), MaxValueValidator(2)]
    )
    self_approval = models.BooleanField(default=False)
    windows = models.TextField(blank=True)  # as `windows.parse` reads them; empty is any time
    time_zone = models.CharField(max_length=64, default="UTC")
    wave_seconds = models.PositiveIntegerField(default=30, validators=[MaxValueValidator(HOUR)])
    watch_seconds = models.PositiveIntegerField(
        default=DAY, validators=[MinValueValidator(1), MaxValueValidator(14 * DAY)]
    )

    automatic = models.BooleanField(default=False)
    automatic_shrink_percent = models.PositiveSmallIntegerField(default=25, validators=[MaxValueValidator(90)])
    automatic_grow_percent = models.PositiveSmallIntegerField(default=50, validators=[MaxValueValidator(1000)])
    automatic_restarts = models.BooleanField(default=False)
    automatic_per_day = models.PositiveSmallIntegerField(default=10, validators=[MaxValueValidator(1000)])

    class Meta:
        verbose_name_plural = "rules"

    def __str__(self) -> str:
        return f"change rules of {self.environment}"


class Brakes(models.Model):
    """The one row of what holds back every environment's rollouts."""

    frozen = models.BooleanField(default=False)
    freeze_reason = models.TextField(blank=True)
    concurrent_rollouts = models.PositiveSmallIntegerField(
        default=5, validators=[MinValueValidator(1), MaxValueValidator(1000)]
    )

    class Meta:
        verbose_name_plural = "brakes"

    def __str__(self) -> str:
        return "rollout settings"

    @classmethod
    def get(cls) -> "Brakes":
        return cls.objects.first() or cls(pk=1)
