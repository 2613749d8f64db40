"""Which rules a change falls under, and setting them."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from capacity.accounts import audit
from capacity.accounts.models import Site, User
from capacity.accounts.settings import assign
from capacity.cluster.spread import environments_of
from capacity.errors import UserError
from capacity.fleet.models import Environment, Workload
from enforcement.changes import windows
from enforcement.changes.models import Brakes, Rules
from enforcement.changes.transitions import advance_soon


@dataclass(frozen=True)
class Strictest:
    """Of the environments in which a workload runs."""

    each: list[Rules]

    @property
    def approvers_needed(self) -> int:
        return max(rules.approvers_needed for rules in self.each)

    @property
    def allows_self_approval(self) -> bool:
        return all(rules.self_approval for rules in self.each) or Site.get().single_operator

    @property
    def wave_seconds(self) -> int:
        return max(rules.wave_seconds for rules in self.each)

    @property
    def watch_seconds(self) -> int:
        return max(rules.watch_seconds for rules in self.each)

    def why_closed(self) -> str | None:
        for rules in self.each:
            if not windows.is_open(rules.windows, rules.time_zone, timezone.now()):
                times = "; ".join(filter(None, map(str.strip, rules.windows.splitlines())))
                return f"It waits for a maintenance window of {rules.environment}: {times} ({rules.time_zone})."
        return None


def rules_in(environment: Environment) -> Rules:
    return getattr(environment, "change_rules", None) or Rules(environment=environment)


def rules_of(workload: Workload) -> Strictest:
    environments = Environment.objects.filter(pk__in=environments_of(workload)).select_related("change_rules")
    return Strictest([rules_in(environment) for environment in environments])


@transaction.atomic
def configure_rules(user: User, environment: Environment, values: Mapping[str, object]) -> Rules:
    rules, _ = Rules.objects.select_for_update().get_or_create(environment=environment)
    changed = assign(rules, values)
    windows.parse(rules.windows)
    if "time_zone" in changed:
        windows.check_zone(rules.time_zone)
    if rules.automatic and rules.approvers_needed > 1:
        raise UserError("An environment that needs two approvers cannot approve automatically.")
    if changed:
        rules.save()
        audit.record(user, "environment.rules_changed", environment, **changed)
        advance_soon()
    return rules


@transaction.atomic
def set_brakes(user: User, values: Mapping[str, object]) -> Brakes:
    brakes = locked_brakes()
    if changed := assign(brakes, values):
        brakes.freeze_reason = brakes.freeze_reason if brakes.frozen else ""
        brakes.save()
        deed = {True: "frozen", False: "unfrozen"}[brakes.frozen] if "frozen" in changed else "configured"
        audit.record(user, f"rollouts.{deed}", brakes, **changed)
        advance_soon()
    return brakes


def locked_brakes() -> Brakes:
    return Brakes.objects.select_for_update().get_or_create(pk=1)[0]


def why_frozen(brakes: Brakes) -> str | None:
    return f"Rollouts are frozen. {brakes.freeze_reason}".strip() if brakes.frozen else None
