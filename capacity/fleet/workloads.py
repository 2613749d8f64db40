"""Which workload a name means."""

from collections.abc import Mapping

from django.db.models import Q

from capacity.errors import UserError
from capacity.fleet.models import Environment, Kind, Workload
from capacity.protocol import MAX_NAME_LENGTH

# Not the default one: its nodes, such as the server's own machine, say nothing of where an import runs.
UNPLACED_ENVIRONMENT = "imported"


def environment_named(name: str) -> Environment:
    return Environment.objects.get_or_create(name=name)[0]


def has_nodes(environment_id: int) -> bool:
    return Environment.objects.filter(Q(nodes__isnull=False) | Q(clients__isnull=False), pk=environment_id).exists()


def name_beside_nomad(name: str, kind: str) -> str:
    """For something else that has the name of a Nomad task."""
    suffix = f" ({kind})"
    return name[: MAX_NAME_LENGTH - len(suffix)] + suffix


def workloads_named(environment_id: int, kinds: Mapping[str, str]) -> dict[str, Workload]:
    """The environment's workload for each name in `kinds`, made if new."""
    found = {each.name: each for each in Workload.objects.filter(environment=environment_id, name__in=kinds)}
    for name, kind in sorted(kinds.items()):
        if name not in found:
            Workload.objects.filter(name=name, environment_assumed=True).update(
                environment=environment_id, environment_assumed=False
            )
            found[name], _ = Workload.objects.get_or_create(
                environment_id=environment_id, name=name, defaults={"kind": kind}
            )
        workload = found[name]
        if workload.kind == Kind.NOMAD and kind != Kind.IMPORTED:  # or any node could report for that task
            aside = name_beside_nomad(name, kind)
            found[name] = workloads_named(environment_id, {aside: kind})[aside]
        elif workload.environment_assumed or workload.kind == Kind.IMPORTED != kind:
            workload.kind, workload.environment_assumed = kind, False
            workload.save(update_fields=["kind", "environment_assumed"])
    return found


def workload_for_import(name: str, environment: str | None) -> Workload:
    """It merges with the Nomad task of that name, unless it names another environment that has nodes of its own."""
    namesakes = list(Workload.objects.filter(name=name).select_related("environment"))
    if environment:
        place = environment_named(environment).pk
        task = next((each for each in namesakes if each.kind == Kind.NOMAD), None)
        if task and not has_nodes(place) and all(each.environment_id != place for each in namesakes):
            return task
        return workloads_named(place, {name: Kind.IMPORTED})[name]
    if len(namesakes) > 1:
        places = " and ".join(sorted(each.environment.name for each in namesakes))
        raise UserError(f"{name!r} exists in {places}. Add an `environment` column to say which is meant.")
    if namesakes:
        return namesakes[0]
    return Workload.objects.create(
        environment=environment_named(UNPLACED_ENVIRONMENT), name=name, kind=Kind.IMPORTED, environment_assumed=True
    )
