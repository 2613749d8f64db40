from django.db import transaction
from django.db.models import F

from capacity.accounts import audit
from capacity.fleet.models import Workload
from capacity.history.models import ScrapedSpan, Segment, Series, Summary
from capacity.recommendations.models import Recommendation


@transaction.atomic
def forget_history(actor: audit.Actor, workload: Workload) -> None:
    """All of it, an agent's too: once summarised, a wrong import cannot be told from the rest."""
    series = Series.objects.filter(workload=workload)
    if not series.update(revision=F("revision") + 1, last_sample_at=None, recent_peak_bytes=None):
        return
    Segment.objects.filter(series__workload=workload).delete()
    Summary.objects.filter(series__workload=workload).delete()
    ScrapedSpan.objects.filter(workload=workload).delete()
    Workload.objects.filter(pk=workload.pk).update(
        revision=F("revision") + 1, cpu_used_cores=None, memory_used_bytes=None
    )
    Recommendation.objects.filter(workload=workload).delete()
    audit.record(actor, "history.forgotten", workload)
