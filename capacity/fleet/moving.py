"""Moving nodes to where the rules put them. Nomad's workloads follow their allocations, in the cluster's sync."""

from collections import defaultdict
from collections.abc import Mapping

from django.db.models import F

from capacity.accounts import audit
from capacity.cluster.placing import Placer
from capacity.fleet.models import Environment, Instance, Kind, Node, Workload
from capacity.history.models import Upload

_UNTIED_TO_NODES = (Kind.NOMAD, Kind.IMPORTED)


def move_nodes() -> None:
    """All at once, since a workload can only follow if all its nodes go together. Call it in a transaction."""
    placer = Placer()
    rows = Node.objects.exclude(environment=None).values_list("pk", "environment", "client__spec", "labels")
    homes = {pk: (old, placer.environment_id(spec or {}, labels)) for pk, old, spec, labels in rows}
    moving = [pk for pk, (old, new) in homes.items() if old != new]
    if not moving:
        return
    names = dict(Environment.objects.values_list("pk", "name"))
    for node in Node.objects.select_for_update(no_key=True).filter(pk__in=moving).defer("readings").order_by("id"):
        old, new = homes[node.pk]
        if Node.objects.filter(pk=node.pk, environment=old).update(environment=new):
            # Compaction would otherwise file them under the workloads' old names.
            Upload.objects.filter(node=node, environment=old).update(environment=new)
            audit.record(audit.TRIMTAB, "node.moved", node, before=names[old], after=names[new])
    _move_workloads(_without_namesakes(_followers(homes)), names)


def _followers(homes: Mapping[int, tuple[int, int]]) -> dict[Workload, int]:
    """Each with its destination. One between runs goes by its last nodes, or else by all of its environment's."""
    of_environment, of_running, of_ended = (defaultdict[int, set[int]](set) for _ in range(3))
    for old, new in homes.values():
        of_environment[old].add(new)
    left = [old for old, new in of_environment.items() if new != {old}]
    instances = Instance.objects.filter(workload__environment__in=left, node__environment__isnull=False)
    for workload_id, node_id, ended_at in instances.values_list("workload", "node", "ended_at"):
        if node_id in homes:
            (of_ended if ended_at else of_running)[workload_id].add(homes[node_id][1])
    followers = {}
    workloads = Workload.objects.filter(environment__in=left).exclude(kind__in=_UNTIED_TO_NODES)
    for workload in workloads.select_for_update(no_key=True).order_by("id"):
        first, *others = of_running[workload.pk] or of_ended[workload.pk] or of_environment[workload.environment_id]
        if not others and first != workload.environment_id:
            followers[workload] = first
    return followers


def _without_namesakes(followers: dict[Workload, int]) -> dict[Workload, int]:
    """A namesake that leaves is not in the way. Of two that want one place, the older gets it."""
    neighbours = Workload.objects.filter(environment__in=set(followers.values()))
    holders = {(each.environment_id, each.name): each for each in neighbours.only("environment", "name")}
    wanted = {(new, workload.name): workload for workload, new in reversed(followers.items())}
    while True:
        leaving = set(wanted.values())
        if not (taken := [place for place in wanted if place in holders and holders[place] not in leaving]):
            return {workload: new for (new, _), workload in wanted.items()}
        for place in taken:
            del wanted[place]


def _move_workloads(moves: Mapping[Workload, int], names: Mapping[int, str]) -> None:
    for workload in moves:  # so that two may swap places; no agent's name begins with a newline
        Workload.objects.filter(pk=workload.pk).update(name=f"\n{workload.pk}")
    for workload, new in moves.items():
        # The new environment's policy outdates the advice.
        Workload.objects.filter(pk=workload.pk).update(name=workload.name, environment=new, revision=F("revision") + 1)
        audit.record(audit.TRIMTAB, "workload.moved", workload, before=names[workload.environment_id], after=names[new])
