from functools import cached_property

import msgspec
from django.db import models
from django.urls import reverse
from django.utils import timezone

from capacity.accounts.models import User
from capacity.fleet.models import Environment
from capacity.packing.results import FORMAT_VERSION, Result
from capacity.packing.scenario import BalanceTarget, Scenario
from capacity.planning.daily import DailyTotal as DailyTotal
from capacity.protocol import MAX_NAME_LENGTH
from capacity.sizing.blobs import pack, unpack


class State(models.TextChoices):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Plan(models.Model):
    """A question, and its answer for the fleet as it was then. It moves nothing."""

    name = models.CharField(max_length=MAX_NAME_LENGTH)
    environment = models.ForeignKey(Environment, models.PROTECT, null=True, related_name="plans")  # null is all
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")  # null is the command line
    supposed = models.JSONField()  # a `Scenario`
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=16, choices=State, default=State.WAITING, db_index=True)
    progress = models.FloatField(default=0)
    doing = models.TextField(blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    leased_until = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    # From the result, so that a list need not read it.
    summary = models.TextField(blank=True)  # or why it failed
    fits = models.BooleanField(null=True)
    nodes_before = models.IntegerField(null=True)
    nodes_after = models.IntegerField(null=True)
    monthly_cost_before = models.FloatField(null=True)
    monthly_cost_after = models.FloatField(null=True)
    currency = models.CharField(max_length=8, blank=True)
    blob = models.BinaryField(null=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("plan", args=[self.pk])

    @property
    def scenario(self) -> Scenario:
        return msgspec.convert(self.supposed, Scenario)

    @cached_property
    def result(self) -> Result | None:
        return msgspec.msgpack.decode(unpack(FORMAT_VERSION, self.blob), type=Result) if self.blob else None

    @staticmethod
    def fields_of(result: Result) -> dict[str, object]:
        return {
            "summary": result.summary,
            "fits": result.fits,
            "nodes_before": len(result.before.nodes),
            "nodes_after": len(result.after.nodes),
            "monthly_cost_before": result.before.monthly_cost,
            "monthly_cost_after": result.after.monthly_cost,
            "blob": pack(FORMAT_VERSION, msgspec.msgpack.encode(result), read_often=False),
        }


class Price(models.Model):
    """Of one node. The closest match counts: both, then the class alone, then the environment alone, then neither."""

    environment = models.ForeignKey(Environment, models.CASCADE, null=True, related_name="prices")
    node_class = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    monthly_price = models.FloatField()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["environment", "node_class"], name="one_price_in_an_environment"),
            models.UniqueConstraint(fields=["node_class"], condition=models.Q(environment=None), name="one_price"),
        ]

    def __str__(self) -> str:
        return f"price of {self.node_class or 'any node'} in {self.environment or 'any environment'}"


class Pricing(models.Model):
    """The one row of what all prices share."""

    currency = models.CharField(max_length=8, default="USD")

    def __str__(self) -> str:
        return "prices"

    @classmethod
    def get(cls) -> "Pricing":
        return cls.objects.first() or cls(pk=1)


class Balancing(models.Model):
    """The shares that an environment's allocations should have."""

    environment = models.OneToOneField(Environment, models.CASCADE, related_name="balancing")
    attribute = models.CharField(max_length=MAX_NAME_LENGTH)
    percent_by_value = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"balance of {self.environment}"

    @property
    def target(self) -> BalanceTarget:
        return BalanceTarget(self.attribute, self.percent_by_value)
