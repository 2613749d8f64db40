"""How new the data behind a page is."""

from datetime import datetime

from django.db.models import Max
from django.db.models.functions import Coalesce

from capacity.fleet.models import Instance, Node, Workload
from capacity.history.models import Series


def newest_data_at(owner: Workload | Node | None = None) -> datetime | None:
    """Of a workload, a node or the whole fleet. Reports count as well as history, which lags behind them."""
    if isinstance(owner, Node):
        return owner.reported_at
    if owner:
        series = Series.objects.filter(workload=owner)
        reported = Instance.objects.filter(workload=owner).aggregate(at=Max(Coalesce("ended_at", "node__reported_at")))
    else:
        series = Series.objects.all()
        reported = Node.objects.aggregate(at=Max("reported_at"))
    return max(filter(None, [reported["at"], series.aggregate(at=Max("last_sample_at"))["at"]]), default=None)
