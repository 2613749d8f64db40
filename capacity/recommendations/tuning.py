"""Changing what advice is computed under. Every change is audited, and outdates the advice."""

from collections.abc import Mapping
from datetime import timedelta

from django.db import transaction
from django.db.models import F, Model
from django.utils import timezone

from capacity.accounts import audit
from capacity.accounts.models import User
from capacity.accounts.settings import assign
from capacity.errors import UserError
from capacity.fleet.models import Environment, Workload
from capacity.project.celery import run_soon
from capacity.recommendations.advising import largest_nodes
from capacity.recommendations.models import WorkloadSettings
from capacity.recommendations.refreshing import refresh_workloads

LONGEST_SNOOZE = timedelta(days=366)


@transaction.atomic
def configure_environment(user: User, environment_id: int, values: Mapping[str, object]) -> Environment:
    environment = Environment.objects.select_for_update(no_key=True).get(pk=environment_id)
    if changed := assign(environment, values):
        _save(user, environment, environment, changed)
        # Locked in the order in which everything else locks them.
        locked = list(environment.workloads.select_for_update(no_key=True).order_by("id").values_list("id", flat=True))
        environment.workloads.filter(pk__lte=max(locked, default=0)).update(revision=F("revision") + 1)
        run_soon("capacity.recommendations.tasks.refresh")
    return environment


def configure_workload(user: User, workload: Workload, values: Mapping[str, object]) -> WorkloadSettings:
    """Its advice follows before this returns."""
    with transaction.atomic():
        Workload.objects.filter(pk=workload.pk).update(revision=F("revision") + 1)  # and locks it
        settings, _ = WorkloadSettings.objects.get_or_create(workload=workload)
        changed = assign(settings, values)
        _check_bounds(settings)
        for name, value in changed.items():
            if (bound := name.rpartition("_")[0]).endswith(("floor", "ceiling")):
                setattr(settings, f"{bound}_set_by", user if value else None)
        if changed:
            _save(user, settings, workload, changed)
    refresh_workloads([workload.pk], largest_nodes())
    return settings


def _check_bounds(settings: WorkloadSettings) -> None:
    for resource, floor, ceiling in [
        ("CPU", settings.cpu_floor_cores, settings.cpu_ceiling_cores),
        ("memory", settings.memory_floor_bytes, settings.memory_ceiling_bytes),
    ]:
        if floor and ceiling and floor > ceiling:
            raise UserError(f"The {resource} floor is above the {resource} ceiling.")
    if settings.snoozed_until and settings.snoozed_until > timezone.now() + LONGEST_SNOOZE:
        raise UserError("A snooze lasts a year at most. Exclude the workload instead.")


def _save(user: User, row: Model, subject: Model, changed: Mapping[str, object]) -> None:
    row.save()
    facts = {
        name: value if isinstance(value, int | float) else str(value or "unset") for name, value in changed.items()
    }
    audit.record(user, f"{subject._meta.model_name}.configured", subject, **facts)
