"""One worker at a time. Nomad's check-and-set, and not this, is what keeps a write from being made twice."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from enforcement.changes.models import Change

LEASE = timedelta(seconds=30)


@contextmanager
def leased(change_id: int) -> Iterator[Change | None]:
    now, row = timezone.now(), Change.objects.filter(pk=change_id)
    if not row.filter(Q(leased_until=None) | Q(leased_until__lt=now)).update(leased_until=now + LEASE):
        yield None
        return
    change = row.select_related("workload").get()
    try:
        yield change
    finally:
        row.filter(leased_until=change.leased_until).update(leased_until=None)


def renewed(change: Change) -> bool:
    """False if slow calls outlasted the lease, and another worker has had the change since."""
    until = timezone.now() + LEASE
    is_held = Change.objects.filter(pk=change.pk, leased_until=change.leased_until).update(leased_until=until)
    if is_held:
        change.leased_until = until
    return bool(is_held)
