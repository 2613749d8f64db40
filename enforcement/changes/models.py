import secrets

from django.db import models
from django.utils import timezone

from capacity.accounts.models import User
from capacity.fleet.models import Instance, Node, Workload
from capacity.protocol import MAX_NAME_LENGTH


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


OPEN_STATES = [State.PENDING, State.APPROVED, State.APPLYING, State.WATCHING]


class Route(models.TextChoices):
    LIVE = "live"


class Change(models.Model):
    """A request to alter a workload's ask. Its state moves only through `transitions.move`."""

    workload = models.ForeignKey(Workload, models.PROTECT, related_name="changes")
    route = models.CharField(max_length=16, choices=Route)
    state = models.CharField(max_length=16, choices=State, default=State.PENDING, db_index=True)
    memory_max_bytes = models.BigIntegerField()
    memory_limits_before = models.JSONField()  # those that its instances had, lowest first; null was no limit

    requester = models.ForeignKey(User, models.PROTECT, related_name="+")
    # Who wrote the numbers. Null is Trimtab, for advice that nobody edited.
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    from_advice = models.BooleanField(default=False)  # also where a person's floor or ceiling shaped that advice
    decider = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    note = models.TextField(blank=True)
    override = models.TextField(blank=True)  # why a limit that history speaks against is wanted anyway
    overridden_bytes = models.BigIntegerField(null=True)  # the need that the override was written against
    reason = models.TextField(blank=True)  # why it ended as it did

    created_at = models.DateTimeField(default=timezone.now)
    decided_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["workload"], condition=models.Q(state__in=OPEN_STATES), name="one_open_change_per_workload"
            )
        ]

    def __str__(self) -> str:
        return f"change {self.pk} to {self.workload}"

    @property
    def memory_before_bytes(self) -> int | None:
        lowest: int | None = self.memory_limits_before[0]
        return lowest

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES


class StepState(models.TextChoices):
    ORDERED = "ordered"
    APPLIED = "applied"
    REFUSED = "refused"
    FAILED = "failed"
    SKIPPED = "skipped"  # the instance ended first
    UNANSWERED = "unanswered"


def new_order_id() -> int:
    """Agents remember orders for good, so ids must not repeat when a database is restored or begun anew."""
    return secrets.randbits(53)


class Step(models.Model):
    """A change on one instance: the order that its node fetches, and what came of it."""

    change = models.ForeignKey(Change, models.CASCADE, related_name="steps")
    order_id = models.BigIntegerField(default=new_order_id, unique=True)
    node = models.ForeignKey(Node, models.PROTECT)
    instance = models.ForeignKey(Instance, models.SET_NULL, null=True)
    instance_key = models.CharField(max_length=MAX_NAME_LENGTH)
    state = models.CharField(max_length=16, choices=StepState, default=StepState.ORDERED)
    reason = models.TextField(blank=True)
    memory_before_bytes = models.BigIntegerField(null=True)
    memory_read_back_bytes = models.BigIntegerField(null=True)
    ordered_at = models.DateTimeField(default=timezone.now)
    answered_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["change", "node", "instance_key"], name="one_step_per_instance")]

    def __str__(self) -> str:
        return f"{self.change} on {self.node}"
