from django.db.models import QuerySet

from capacity.cluster.connection import is_configured
from capacity.cluster.models import Client
from capacity.fleet.models import Node


def clients_without_agent() -> QuerySet[Client]:
    """Those whose capacity no agent reports. An agent that has yet to see a Nomad task is known by its name."""
    if not is_configured():
        return Client.objects.none()
    present = Node.objects.present()
    unlinked = present.filter(client=None).values("name")
    return Client.objects.filter(status="ready").exclude(agent__in=present).exclude(name__in=unlinked)
