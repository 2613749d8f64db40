from collections.abc import Mapping
from dataclasses import fields
from datetime import datetime, timedelta

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from capacity.accounts.models import User
from capacity.fleet.models import Workload
from capacity.sizing.advice import PROVISIONAL_AFTER_SECONDS, SHRINK_AFTER_SECONDS, Tuning
from capacity.sizing.samples import MAX_BYTES, MAX_CORES
from capacity.sizing.settling import BYTES, CORES
from capacity.units import HOUR, MIB

SETBACKS_REMEMBERED = timedelta(days=180)
_CORE_BOUNDS = [MinValueValidator(0.001), MaxValueValidator(MAX_CORES)]
_BYTE_BOUNDS = [MinValueValidator(MIB), MaxValueValidator(MAX_BYTES)]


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
    STOPPED = "stopped", "Stopped"
    SNOOZED = "snoozed", "Snoozed"
    EXCLUDED = "excluded", "Excluded"


class WorkloadSettings(models.Model):
    """What an operator has said about a workload. Null leaves it to the data."""

    workload = models.OneToOneField(Workload, models.CASCADE, related_name="settings")
    startup_seconds = models.PositiveIntegerField(null=True, blank=True, validators=[MaxValueValidator(HOUR)])
    cpu_floor_cores = models.FloatField(null=True, blank=True, validators=_CORE_BOUNDS)
    cpu_ceiling_cores = models.FloatField(null=True, blank=True, validators=_CORE_BOUNDS)
    memory_floor_bytes = models.BigIntegerField(null=True, blank=True, validators=_BYTE_BOUNDS)
    memory_ceiling_bytes = models.BigIntegerField(null=True, blank=True, validators=_BYTE_BOUNDS)
    excluded = models.BooleanField(default=False)
    snoozed_until = models.DateTimeField(null=True, blank=True)
    cpu_floor_set_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    cpu_ceiling_set_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    memory_floor_set_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    memory_ceiling_set_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")

    class Meta:
        verbose_name_plural = "workload settings"

    def __str__(self) -> str:
        return f"settings of {self.workload}"

    @classmethod
    def of(cls, workload: Workload) -> "WorkloadSettings":
        return getattr(workload, "settings", None) or cls(workload_id=workload.pk)

    def bound_setter(self, numbers: Mapping[str, float]) -> User | None:
        """Advice that a person's bound may have shaped is theirs, and they do not approve it alone."""
        for resource, scale, floor in [
            ("memory", BYTES, self.memory_floor_bytes),
            ("cpu", CORES, self.cpu_floor_cores),
        ]:
            least = min((value for name, value in numbers.items() if name.startswith(resource)), default=None)
            floor_setter, ceiling_setter = (getattr(self, f"{resource}_{end}_set_by") for end in ("floor", "ceiling"))
            # A number that a floor raised lies on it. One that a ceiling lowered may have stopped at its peak.
            on_floor = least and floor and least <= scale.round_up(floor)
            setter: User | None = floor_setter if on_floor else ceiling_setter or floor_setter
            if least and setter:
                return setter
        return None

    @property
    def tuning(self) -> Tuning:
        return Tuning(**{field.name: getattr(self, field.name) for field in fields(Tuning)})

    @property
    def is_snoozed(self) -> bool:
        return self.snoozed_until is not None and self.snoozed_until > timezone.now()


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


class SetbackQuerySet(models.QuerySet["Setback"]):
    def remembered(self) -> "SetbackQuerySet":
        return self.filter(at__gt=timezone.now() - SETBACKS_REMEMBERED)


class Setback(models.Model):
    """A number that a change lowered, before it was taken back for the harm that followed."""

    workload = models.ForeignKey(Workload, models.CASCADE, related_name="setbacks")
    number = models.CharField(max_length=32)
    harmful = models.FloatField()
    safe = models.FloatField(null=True)  # what it had before; null was no limit
    reason = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    objects = SetbackQuerySet.as_manager()

    def __str__(self) -> str:
        return f"setback of {self.workload}"
