from django.db import models
from django.utils import timezone

from capacity.accounts.models import User
from capacity.fleet.models import Workload


class Kind(models.TextChoices):
    ROLLED_BACK = "rolled_back", "Rolled back"
    ROLLBACK_FAILED = "rollback_failed", "Rollback failed"
    FIGHT = "fight", "Another writer"
    UNDONE_BY_DEPLOY = "undone_by_deploy", "Undone by a deploy"
    NOMAD = "nomad", "Nomad is out of reach"


class Alert(models.Model):
    """Open until its cause has gone or a person has dismissed it."""

    kind = models.CharField(max_length=32, choices=Kind)
    subject = models.CharField(max_length=300)  # tells apart the alerts of one kind, such as "change 7"
    message = models.TextField()
    workload = models.ForeignKey(Workload, models.CASCADE, null=True, related_name="alerts")
    path = models.CharField(max_length=300, blank=True)  # of the page that says more
    raised_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)
    dismissed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "subject"], condition=models.Q(closed_at=None), name="one_open_alert"
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()}: {self.subject}"
