"""Which workload a name means."""

from collections.abc import Mapping

from capacity.errors import UserError
from capacity.fleet.models import Environment, Kind, Workload

# Not the default one: its nodes, such as the server's own machine, say nothing of where an import runs.
UNPLACED_ENVIRONMENT = "imported"


def environment_named(name: str) -> Environment:
    return Environment.objects.get_or_create(name=name)[0]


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
        if workload.environment_assumed or workload.kind == Kind.IMPORTED != kind:
            workload.kind, workload.environment_assumed = kind, False
            workload.save(update_fields=["kind", "environment_assumed"])
    return found


def workload_for_import(name: str, environment: str | None) -> Workload:
    if environment:
        return workloads_named(environment_named(environment).pk, {name: Kind.IMPORTED})[name]
    namesakes = list(Workload.objects.filter(name=name).select_related("environment"))
    if len(namesakes) > 1:
        places = " and ".join(sorted(each.environment.name for each in namesakes))
        raise UserError(f"{name!r} exists in {places}. Add an `environment` column to say which is meant.")
    if namesakes:
        return namesakes[0]
    return Workload.objects.create(
        environment=environment_named(UNPLACED_ENVIRONMENT), name=name, kind=Kind.IMPORTED, environment_assumed=True
    )
