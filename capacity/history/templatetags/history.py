from django import template
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone

from capacity.fleet.models import SILENT_AFTER, Node, Workload
from capacity.history.chart import RANGES
from capacity.history.freshness import newest_data_at
from capacity.project.plotly_finder import PLOTLY_PATH

register = template.Library()


@register.inclusion_tag("history/charts.html")
def charts(owner: Workload | Node) -> dict[str, object]:
    return {
        "source": reverse(f"{owner._meta.model_name}-chart", args=[owner.pk]),
        "ranges": list(RANGES),
        "plotly_url": static(PLOTLY_PATH),
    }


@register.inclusion_tag("history/data_age.html")
def data_age(owner: Workload | Node | None = None) -> dict[str, object]:
    newest = newest_data_at(owner)
    return {"newest": newest, "is_live": newest and timezone.now() - newest < SILENT_AFTER}
