from datetime import timedelta

from django.utils import timezone

from capacity.fleet.inventory import end_instances
from capacity.fleet.models import GONE_AFTER, Instance, Node
from capacity.project.celery import app

KEEP_ENDED = timedelta(days=1)


@app.task
def retire() -> None:
    now = timezone.now()
    for node in Node.objects.filter(reported_at__lt=now - GONE_AFTER).exclude(inventory_hash=""):
        end_instances(node)
    Instance.objects.filter(ended_at__lt=now - KEEP_ENDED).delete()
