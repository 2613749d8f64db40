from django import template
from django.http import HttpRequest

from capacity.alerts.models import Alert, Kind
from capacity.fleet.models import Workload

register = template.Library()

MOST_SHOWN = 3


@register.inclusion_tag("alerts/open.html")
def open_alerts(request: HttpRequest, workload: Workload | None = None) -> dict[str, object]:
    # Nomad's trouble has a notice of its own on the overview.
    alerts = Alert.objects.filter(closed_at=None).exclude(kind=Kind.NOMAD).select_related("workload")
    newest = list((alerts.filter(workload=workload) if workload else alerts)[: MOST_SHOWN + 1])
    return {"request": request, "alerts": newest[:MOST_SHOWN], "has_more": len(newest) > MOST_SHOWN}
