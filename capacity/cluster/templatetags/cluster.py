from django import template

from capacity.cluster.connection import is_configured
from capacity.cluster.models import Cluster

register = template.Library()


@register.inclusion_tag("cluster/trouble.html")
def nomad_trouble() -> dict[str, object]:
    return {"cluster": Cluster.objects.exclude(error="").first() if is_configured() else None}
