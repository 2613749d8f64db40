"""The workers' sweeps, each run twice, as any may be."""

from datetime import timedelta

from django.utils import timezone

from enforcement.changes import windows
from enforcement.changes.models import Change
from enforcement.changes.tasks import advance_changes, watch_changes


def advanced():
    """Gives the latest change."""
    advance_changes()
    advance_changes()
    return Change.objects.first()


def watched():
    Change.objects.exclude(watch_due_at=None).update(watch_due_at=timezone.now() - timedelta(seconds=1))
    watch_changes()
    watch_changes()
    return advanced()


def carried_out(*nodes):
    while True:
        change = advanced()
        if not sum(node.obey() for node in nodes):
            return change


def closed_window():
    return windows.DAYS[(timezone.now().weekday() + 3) % 7]
