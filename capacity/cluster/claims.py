"""Which Nomad task an agent means, and whether it may speak for it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import IntegrityError, transaction
from django.db.models import F, Q, QuerySet

from capacity.cluster.connection import is_configured
from capacity.cluster.models import Allocation, Client, Cluster, JobTask, WaitingTrack
from capacity.protocol import NomadTask

# An allocation that a whole sync has not seen this long after its agent did is of another cluster, or forgotten.
PATIENCE = timedelta(minutes=10)
CHUNK = 500

Claim = tuple[int, NomadTask]  # with the id of the node that makes it


@dataclass(frozen=True)
class Match:
    task: JobTask
    allocation: Allocation


class Claims:
    """Looked up together. With `link`, a node's first true claim makes it the agent of that allocation's client."""

    def __init__(self, claims: Iterable[Claim], link: bool = True) -> None:
        claims = list(dict.fromkeys(claims))
        self._allocations = _allocations(sorted({task.allocation for _, task in claims}))
        jobs = {each.job_id for each in self._allocations.values()}
        tasks = JobTask.objects.filter(job__in=jobs).select_related("workload")
        self._tasks = {(each.job_id, each.group, each.name): each for each in tasks}
        self._granted: dict[tuple[int, int], bool] = {}
        self._link = link
        self._matches = {claim: self._find(*claim) for claim in claims}
        has_unknown = any(task.allocation not in self._allocations for _, task in claims)
        self._given_up_before = given_up_before() if has_unknown else None

    def match(self, node_id: int, task: NomadTask | None) -> Match | None:
        return self._matches[node_id, task] if task else None

    def must_wait(self, task: NomadTask | None, seen_at: datetime) -> bool:
        """Whether a later sync may still tell what it is."""
        if task is None or task.allocation in self._allocations or not is_configured():
            return False
        return self._given_up_before is None or seen_at >= self._given_up_before

    def _find(self, node_id: int, claimed: NomadTask) -> Match | None:
        allocation = self._allocations.get(claimed.allocation)
        if allocation and (task := self._tasks.get((allocation.job_id, allocation.group, claimed.name))):
            return Match(task, allocation) if self._may_report(node_id, allocation) else None
        return None

    def _may_report(self, node_id: int, allocation: Allocation) -> bool:
        if node_id in (allocation.former_agent_id, vars(allocation)["agent_id"]):
            return True
        if (client_id := allocation.client_id) is None:
            return False
        if (node_id, client_id) not in self._granted:
            is_free = _may_link(node_id, client_id)
            self._granted[node_id, client_id] = is_free and (not self._link or _link(node_id, client_id))
        return self._granted[node_id, client_id]


def given_up_before() -> datetime | None:
    complete_at = Cluster.objects.values_list("complete_at", flat=True).first()
    return complete_at and complete_at - PATIENCE


def ripe_tracks() -> QuerySet[WaitingTrack]:
    """Those that need wait no longer."""
    if not is_configured():
        return WaitingTrack.objects.all()
    ripe = Q(allocation__in=Allocation.objects.values("nomad_id"))
    return WaitingTrack.objects.filter(ripe | Q(received_at__lt=before) if (before := given_up_before()) else ripe)


def unlink(client_id: int) -> None:
    client = Client.objects.filter(pk=client_id, agent__isnull=False)
    if agent_id := client.values_list("agent", flat=True).first():
        Allocation.objects.filter(client=client_id).update(former_agent=agent_id)
        client.update(agent=None)


def _allocations(ids: list[str]) -> dict[str, Allocation]:
    rows = Allocation.objects.annotate(agent_id=F("client__agent")).defer("states", "shared_resources")
    chunks = (rows.filter(nomad_id__in=ids[first : first + CHUNK]) for first in range(0, len(ids), CHUNK))
    return {each.nomad_id: each for chunk in chunks for each in chunk}


def _may_link(node_id: int, client_id: int) -> bool:
    """A link ends only with the agent's credential, or with the client, as when a machine is rebuilt."""
    has_another = Client.objects.filter(agent=node_id).exclude(status="down").exclude(pk=client_id).exists()
    return not has_another and _open_to(node_id, client_id).exists()


def _open_to(node_id: int, client_id: int) -> QuerySet[Client]:
    return Client.objects.filter(Q(agent=None) | Q(agent=node_id) | Q(agent__credential_hash=None), pk=client_id)


def _link(node_id: int, client_id: int) -> bool:
    try:
        with transaction.atomic():
            for each in Client.objects.select_for_update().filter(Q(pk=client_id) | Q(agent=node_id)).only("pk"):
                if not _may_link(node_id, client_id):
                    return False
                unlink(each.pk)
            return bool(Client.objects.filter(pk=client_id).update(agent=node_id))
    except IntegrityError:  # the same node has just been linked elsewhere
        return False
