from datetime import timedelta

from celery.signals import worker_ready
from django.conf import settings
from django.db import close_old_connections
from django.db.models import Q
from django.utils import timezone

from capacity.cluster.connection import is_configured
from capacity.cluster.models import Allocation, Cluster
from capacity.cluster.sync import sync, the_cluster
from capacity.cluster.watching import watch
from capacity.project.celery import app, run_soon

LEASE = timedelta(seconds=15)


@app.task
def sync_inventory() -> None:
    """One at a time, so that a slow Nomad ties up one of the worker's threads and no more."""
    if not is_configured():
        return
    cluster, now = Cluster.objects.filter(pk=the_cluster().pk), timezone.now()
    cluster.update(wanted_again=True)
    free = Q(leased_until=None) | Q(leased_until__lt=now)
    if not cluster.filter(free).update(leased_until=now + LEASE, wanted_again=False):
        return
    try:
        sync()
    finally:
        cluster.filter(leased_until=now + LEASE).update(leased_until=None)
    if cluster.filter(wanted_again=True).exists():
        run_soon(sync_inventory.name)


@app.task
def forget_allocations() -> None:
    """Until then, an agent that was cut off can still have their samples filed."""
    long_ago = timezone.now() - timedelta(days=settings.RAW_DAYS)
    Allocation.objects.filter(modify_index=None, ended_at__lt=long_ago).delete()


@worker_ready.connect
def watch_nomad(**_: object) -> None:
    if is_configured():
        watch(_ask_for_sync)


def _ask_for_sync() -> None:
    try:
        run_soon(sync_inventory.name)
    finally:
        close_old_connections()  # as Celery does after each task
