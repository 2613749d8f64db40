"""Other workloads of a Nomad task's name. Imported ones merge with it, and anything else steps aside."""

from django.db.models import F

from capacity.fleet.models import Kind, Workload
from capacity.fleet.workloads import has_nodes, name_beside_nomad
from capacity.history.models import ScrapedSpan, Segment, Series, Summary


def adopt(name: str, environment_id: int) -> Workload | None:
    """The import that becomes a new task's workload. One that names another environment with nodes is of those."""
    imports = list(Workload.objects.filter(name=name, kind=Kind.IMPORTED))
    here = [each for each in imports if each.environment_id == environment_id]
    unplaced = [each for each in imports if each.environment_assumed or not has_nodes(each.environment_id)]
    if not here:
        _step_aside(name, environment_id)
    if len(candidates := here or unplaced) != 1:
        return None
    workload = candidates[0]
    workload.kind, workload.environment_id, workload.environment_assumed = Kind.NOMAD, environment_id, False
    workload.revision = F("revision") + 1
    workload.save(update_fields=["kind", "environment", "environment_assumed", "revision"])
    return workload


def make_room(workload: Workload, environment_id: int) -> None:
    """Before it moves there."""
    if imported := Workload.objects.filter(name=workload.name, environment=environment_id, kind=Kind.IMPORTED).first():
        _take_history(workload, imported)
        imported.delete()
    _step_aside(workload.name, environment_id)


def _step_aside(name: str, environment_id: int) -> None:
    neighbours = Workload.objects.filter(environment=environment_id)
    for other in neighbours.filter(name=name):
        aside = name_beside_nomad(name, other.kind)
        if neighbours.filter(name=aside).exists():
            aside = name_beside_nomad(name, f"{other.kind} {other.pk}")
        neighbours.filter(pk=other.pk).update(name=aside)


def _take_history(workload: Workload, imported: Workload) -> None:
    ScrapedSpan.objects.filter(workload=imported).update(workload=workload)
    if theirs := Series.objects.filter(workload=imported).first():
        ours, _ = Series.objects.get_or_create(workload=workload)
        latest = max(filter(None, (ours.last_sample_at, theirs.last_sample_at)), default=None)
        Series.objects.filter(pk__in=[ours.pk, theirs.pk]).update(revision=F("revision") + 1, last_sample_at=latest)
        # Due at once, so that a day which both hold is summarised as one.
        Segment.objects.filter(series=theirs).update(series=ours, due_at=ours.created_at)
        Summary.objects.filter(series=theirs).update(series=ours)
