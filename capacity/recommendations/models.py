from datetime import datetime, timedelta

from django.db import models

from capacity.fleet.models import Workload
from capacity.sizing.advice import PROVISIONAL_AFTER_SECONDS, SHRINK_AFTER_SECONDS


class Maturity(models.TextChoices):
    WAITING = "waiting"
    PROVISIONAL = "provisional"
    READY = "ready"


class Verdict(models.TextChoices):
    UNDER = "under", "Needs more"
    OVER = "over", "Asks too much"
    RIGHT = "right", "Right-sized"
    UNDECLARED = "undeclared", "No ask"
    WAITING = "waiting", "Learning"


class Recommendation(models.Model):
    """The advice for one instance of a workload. Null is no answer: keep the ask."""

    workload = models.OneToOneField(Workload, models.CASCADE, related_name="recommendation")
    revision = models.BigIntegerField()  # the workload's, when this was computed
    computed_at = models.DateTimeField()
    maturity = models.CharField(max_length=16, choices=Maturity)
    verdict = models.CharField(max_length=16, choices=Verdict)
    history_seconds = models.BigIntegerField()

    cpu_cores = models.FloatField(null=True)
    cpu_limit_cores = models.FloatField(null=True)
    memory_bytes = models.BigIntegerField(null=True)
    memory_max_bytes = models.BigIntegerField(null=True)
    memory_peak_bytes = models.BigIntegerField(null=True)

    startup = models.JSONField(null=True)  # seconds, cpu_cores, memory_bytes
    findings = models.JSONField(default=dict)  # code: message
    reasons = models.JSONField(default=dict)  # name of the number: why

    def __str__(self) -> str:
        return f"advice for {self.workload}"

    @property
    def hard_limit_bytes(self) -> int | None:
        return self.memory_max_bytes or self.memory_bytes

    @property
    def provisional_at(self) -> datetime:
        """If it keeps running and reporting."""
        return self.computed_at + timedelta(seconds=PROVISIONAL_AFTER_SECONDS - self.history_seconds)

    @property
    def ready_at(self) -> datetime:
        return self.computed_at + timedelta(seconds=SHRINK_AFTER_SECONDS - self.history_seconds)
