"""Asking for a plan: the same for pages, the API and the command line."""

import msgspec
from django.db import transaction

from capacity.accounts import audit
from capacity.accounts.models import Role, User
from capacity.errors import ConflictError, NotAllowedError
from capacity.fleet.models import Environment
from capacity.fleet.validation import check_name
from capacity.nomad.specs import job_spec
from capacity.packing.scenario import Scenario
from capacity.packing.supposing import check_scenario
from capacity.planning.models import Plan, Pricing, State
from capacity.planning.snapshot import check_plannable
from capacity.planning.titles import title_of
from capacity.project.celery import run_soon

MOST_WAITING = 20


@transaction.atomic
def create_plan(user: User | None, environment: Environment | None, scenario: Scenario, name: str = "") -> Plan:
    """With no environment, it is of the whole fleet."""
    check_scenario(scenario)
    check_plannable(environment, scenario)
    check_name("A plan's name", name := name.strip() or title_of(scenario))
    if Plan.objects.filter(state=State.WAITING).count() >= MOST_WAITING:
        raise ConflictError(f"{MOST_WAITING} plans are waiting already. Try again once they are done.")
    supposed = msgspec.to_builtins(_without_secrets(scenario))
    plan = Plan.objects.create(
        name=name, environment=environment, author=user, supposed=supposed, currency=Pricing.get().currency
    )
    audit.record(user or audit.COMMAND_LINE, "plan.created", plan)
    run_soon("capacity.planning.tasks.run_plans")
    return plan


@transaction.atomic
def delete_plan(user: User, plan: Plan, *, as_admin: bool) -> None:
    """One that is running stops."""
    if not as_admin and plan.author != user:
        raise NotAllowedError(f"Only its author or someone with the {Role.ADMIN} role can delete this plan.")
    audit.record(user, "plan.deleted", plan)
    plan.delete()


def _without_secrets(scenario: Scenario) -> Scenario:
    """A pasted job may hold passwords, and every viewer can read a plan."""
    if not scenario.new_job or not (spec := scenario.new_job.spec):
        return scenario
    new_job = msgspec.structs.replace(scenario.new_job, spec=job_spec(spec.get("Job", spec)))
    return msgspec.structs.replace(scenario, new_job=new_job)
