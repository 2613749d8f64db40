from django.conf import settings
from django.db import transaction

from capacity.history.days import claim, first_day_kept
from capacity.history.models import Segment, Series, Summary


def series_with_expired_samples() -> list[Series]:
    expired = Segment.objects.filter(day__lt=first_day_kept(settings.RAW_DAYS), due_at=None)
    return list(Series.objects.filter(pk__in=expired.values("series")))


@transaction.atomic
def seal_expired_days(series: Series) -> None:
    """Samples that are not summarised yet stay until they are."""
    if claim(series):
        raw_from = first_day_kept(settings.RAW_DAYS)
        Summary.objects.filter(series=series, day__lt=raw_from, sealed=False).update(sealed=True)
        Segment.objects.filter(series=series, day__lt=raw_from, due_at=None).delete()


def drop_expired_summaries() -> None:
    Summary.objects.filter(day__lt=first_day_kept(settings.HISTORY_DAYS)).delete()
