from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone


class Role(models.TextChoices):
    VIEWER = "viewer"
    REQUESTER = "requester"
    APPROVER = "approver"
    ADMIN = "admin"
    AGENT = "agent"


# Each may do all that the ones before it may.
PEOPLE_ROLES = [Role.VIEWER, Role.REQUESTER, Role.APPROVER, Role.ADMIN]


def role_covers(held: str, needed: str) -> bool:
    if Role.AGENT in (held, needed):
        return held in (needed, Role.ADMIN)
    return PEOPLE_ROLES.index(Role(held)) >= PEOPLE_ROLES.index(Role(needed))


class User(AbstractUser):
    role = models.CharField(max_length=16, choices=Role, default=Role.VIEWER)

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self._state.adding and self.is_superuser:  # from `manage.py createsuperuser`
            self.role = Role.ADMIN
        super().save(*args, **kwargs)

    def can(self, role: str) -> bool:
        return self.is_active and role_covers(self.role, role)


class Token(models.Model):
    """Acts as its owner, within its own role. Only a hash of the secret is kept."""

    owner = models.ForeignKey(User, models.PROTECT, related_name="tokens")
    role = models.CharField(max_length=16, choices=Role)
    label = models.CharField(max_length=100, blank=True)
    hint = models.CharField(max_length=16)  # how the secret begins, to tell tokens apart
    secret_hash = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.hint}… of {self.owner}"

    def can(self, role: str) -> bool:
        return role_covers(self.role, role) and self.owner.can(role)


class SignInLink(models.Model):
    user = models.ForeignKey(User, models.CASCADE)
    secret_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"sign-in link for {self.user}"


class Site(models.Model):
    """The one row of settings that are changed while running."""

    single_operator = models.BooleanField(default=False)
    url = models.CharField(max_length=300, default="http://127.0.0.1:8000")  # where `trimtab up` last served

    def __str__(self) -> str:
        return "site settings"

    @classmethod
    def get(cls) -> "Site":
        return cls.objects.get_or_create(pk=1)[0]


class AuditEvent(models.Model):
    """Append-only: triggers in the database refuse UPDATE and DELETE. Names are copied, so it outlives its subjects."""

    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=300)
    action = models.CharField(max_length=50)
    subject_type = models.CharField(max_length=50)
    subject_id = models.BigIntegerField()
    subject = models.CharField(max_length=400)
    details = models.JSONField(default=dict)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["subject_type", "subject_id"])]

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.subject}"
