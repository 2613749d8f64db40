from django.db import transaction
from django.utils import timezone

from capacity.accounts import audit
from capacity.accounts.models import User
from capacity.alerts.models import Alert, Kind
from capacity.fleet.models import Workload


def raise_alert(kind: Kind, subject: str, message: str, workload: Workload | None = None, path: str = "") -> None:
    """While one is open, it is not raised again."""
    facts = {"message": message, "workload": workload, "path": path}
    Alert.objects.update_or_create(kind=kind, subject=subject, closed_at=None, defaults=facts)


def close_alert(kind: Kind, subject: str) -> None:
    Alert.objects.filter(kind=kind, subject=subject, closed_at=None).update(closed_at=timezone.now())


@transaction.atomic
def dismiss(user: User, alert: Alert) -> None:
    if Alert.objects.filter(pk=alert.pk, closed_at=None).update(closed_at=timezone.now(), dismissed_by=user):
        audit.record(user, "alert.dismissed", alert)
