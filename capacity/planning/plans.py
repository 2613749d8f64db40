"""Asking for a plan: the same for pages, the API and the command line."""

import msgspec
from django.db import transaction

from capacity.accounts import audit
from capacity.accounts.models import Role, User
from capacity.errors import ConflictError, NotAllowedError
from capacity.fleet.models import Environment
from capacity.fleet.validation import check_name
from capacity.nomad.specs import job_spec
from capacity.packing.model import Fleet
from capacity.packing.scenario import Scenario
from capacity.packing.scheduler.admission import admitted
from capacity.packing.supposing import check_fits_a_node, check_scenario, supposed_groups, supposed_hosts
from capacity.planning.models import Plan, Pricing, State
from capacity.planning.snapshot import hosts_of
from capacity.planning.titles import title_of
from capacity.project.celery import run_soon

MOST_WAITING = 20


@transaction.atomic
def create_plan(user: User | None, environment: Environment | None, scenario: Scenario, name: str = "") -> Plan:
    """With no environment, it is of the whole fleet."""
    check_scenario(scenario)
    hosts = supposed_hosts(hosts_of(environment), scenario)
    for group in supposed_groups(Fleet(hosts, [], []), scenario, {}):  # those of the new job
        check_fits_a_node(group, hosts)
    scenario = _without_secrets(scenario)
    check_name("A plan's name", name := name.strip() or title_of(scenario))
    if Plan.objects.filter(state=State.WAITING).count() >= MOST_WAITING:
        raise ConflictError(f"{MOST_WAITING} plans are waiting already. Try again once they are done.")
    supposed = msgspec.to_builtins(scenario)
    plan = Plan.objects.create(
        name=name, environment=environment, author=user, supposed=supposed, currency=Pricing.get().currency
    )
    audit.record(user or audit.COMMAND_LINE, "plan.created", plan)
    if user:  # the command line works its own out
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
    job = job_spec(admitted(spec))
    new_job = msgspec.structs.replace(scenario.new_job, name=job["ID"], spec=job)
    return msgspec.structs.replace(scenario, new_job=new_job)
