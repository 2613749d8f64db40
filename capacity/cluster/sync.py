"""Keeping the inventory in step with Nomad. Any number of passes may run at once."""

from datetime import datetime

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from capacity.alerts.models import Kind
from capacity.alerts.raising import close_alert, raise_alert
from capacity.cluster.connection import nomad
from capacity.cluster.fetching import fetch
from capacity.cluster.models import Cluster
from capacity.cluster.settling import settle
from capacity.cluster.snapshot import Snapshot
from capacity.cluster.storing import store
from capacity.nomad.errors import NomadError

ATTEMPTS = 3
_ALERT_SUBJECT = "inventory"


def sync() -> None:
    """One pass. What goes wrong with Nomad is kept in `Cluster.error` and raised as an alert."""
    try:
        if client := nomad():
            with client:
                for _ in range(ATTEMPTS):
                    cluster, began_at = the_cluster(), timezone.now()
                    if _save(cluster, fetch(client), began_at):
                        return
    except NomadError as error:
        _note(the_cluster(), str(error))
    except Exception:
        _note(the_cluster(), "Trimtab could not store what Nomad answered. The worker's log says why.")
        raise


@transaction.atomic
def place_clients() -> None:
    """After a change of the environments' rules: moves Nomad's nodes and workloads, with no call to Nomad."""
    if cluster := Cluster.objects.select_for_update().first():
        settle(cluster.scheduler)


def the_cluster() -> Cluster:
    return Cluster.objects.first() or Cluster.objects.get_or_create(pk=1)[0]


@transaction.atomic
def _save(cluster: Cluster, snapshot: Snapshot, began_at: datetime) -> bool:
    """False if another pass has saved meanwhile, since the snapshot only says what changed from before that."""
    if not Cluster.objects.filter(pk=cluster.pk, revision=cluster.revision).update(
        revision=F("revision") + 1,
        synced_at=timezone.now(),
        complete_at=cluster.complete_at if snapshot.denied_namespaces else began_at,
        scheduler=snapshot.scheduler,
    ):
        return False
    store(snapshot)
    settle(snapshot.scheduler)
    _note(cluster, " ".join(snapshot.problems))
    return True


@transaction.atomic
def _note(cluster: Cluster, error: str) -> None:
    """Only a new error raises the alert, so that one which a person has dismissed stays so."""
    if not Cluster.objects.filter(pk=cluster.pk).exclude(error=error).update(error=error):
        return
    if error:
        raise_alert(Kind.NOMAD, _ALERT_SUBJECT, error, path="/")
    else:
        close_alert(Kind.NOMAD, _ALERT_SUBJECT)
