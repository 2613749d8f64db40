import logging
from datetime import timedelta

from django.db.models import Min
from django.utils import timezone

from capacity.history import retention
from capacity.history.compaction import compact_round, compaction_is_due
from capacity.history.days import summarise_series
from capacity.history.models import Segment
from capacity.project.celery import app, for_at_most

logger = logging.getLogger(__name__)


@app.task
def compact() -> None:
    for _ in for_at_most(20, iter(compaction_is_due, False)):
        compact_round()


@app.task
def summarise() -> None:
    due = Segment.objects.filter(due_at__lte=timezone.now())
    oldest_first = due.values("series").annotate(since=Min("due_at")).order_by("since")
    for series_id in for_at_most(25, oldest_first.values_list("series", flat=True)):
        # Putting it off claims it, and keeps a series that raises from jamming the rest.
        if due.filter(series=series_id).update(due_at=timezone.now() + timedelta(minutes=10)):
            try:
                summarise_series(series_id)
            except Exception:
                logger.exception("cannot summarise series %s", series_id)


@app.task
def expire() -> None:
    for series in for_at_most(60, retention.series_with_expired_samples()):
        retention.seal_expired_days(series)
    retention.drop_expired_summaries()
