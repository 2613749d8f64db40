"""Whose turn an upload is. Every move is a conditional UPDATE, so any of them can be tried twice."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from capacity.accounts import audit
from capacity.uploads.models import FINISHED, QUEUED, Piece, State, Upload

LEASE_SECONDS = 90
MAX_ATTEMPTS = 3


class LeaseLostError(Exception):
    """The upload is finished, or a later attempt has it."""


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=LEASE_SECONDS)


def claim_next() -> Upload | None:
    """Only the head of the queue can be claimed, so one file is in memory at a time."""
    upload = Upload.objects.filter(state__in=QUEUED).order_by("-attempts", "id").first()
    if upload is None or (upload.leased_until and upload.leased_until > timezone.now()):
        return None
    unheld = _attempt(upload).filter(Q(leased_until=None) | Q(leased_until__lte=timezone.now()))
    if not unheld.update(state=State.READING, attempts=upload.attempts + 1, leased_until=lease_end()):
        return None
    upload.attempts += 1
    return upload


def renew(upload: Upload, **progress: object) -> None:
    if not _attempt(upload).update(leased_until=lease_end(), **progress):
        raise LeaseLostError


def release(upload: Upload) -> None:
    _attempt(upload).update(state=State.WAITING, leased_until=None)


@transaction.atomic
def finish(upload: Upload, state: State, **outcome: object) -> None:
    if not _attempt(upload).update(state=state, finished_at=timezone.now(), leased_until=None, **outcome):
        raise LeaseLostError
    Piece.objects.filter(upload=upload).delete()
    audit.record(audit.TRIMTAB, f"import.{state}", upload, **outcome)


def _attempt(upload: Upload) -> QuerySet[Upload]:
    return Upload.objects.filter(pk=upload.pk, attempts=upload.attempts).exclude(state__in=FINISHED)
