from django.db.models import Model, QuerySet

from capacity.accounts.models import AuditEvent, User

# A user name cannot hold a space, so nobody can pass for these.
TRIMTAB = "Trimtab itself"
COMMAND_LINE = "command line"

Actor = User | str


def record(actor: Actor, action: str, subject: Model, **details: object) -> None:
    """Call it in the transaction that does the deed, so that neither stands without the other."""
    AuditEvent.objects.create(
        actor=str(actor),
        action=action,
        subject_type=subject._meta.model_name or "",
        subject_id=subject.pk,
        subject=str(subject),
        details=details,
    )


def events_of(subject: Model) -> QuerySet[AuditEvent]:
    return AuditEvent.objects.filter(subject_type=subject._meta.model_name, subject_id=subject.pk)
