"""Editing environments and their rules. Every edit is audited, and moves the nodes at once."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.db import transaction

from capacity.accounts import audit
from capacity.accounts.models import User
from capacity.cluster.sync import place_clients
from capacity.errors import ConflictError, UserError
from capacity.fleet.models import Environment, EnvironmentRule
from capacity.fleet.moving import move_nodes
from capacity.fleet.validation import check_name

CONDITIONS = ["pool", "node_class", "datacenter", "label"]


@transaction.atomic
def create_environment(user: User, name: str) -> Environment:
    check_name("An environment's name", name)
    environment, is_new = Environment.objects.get_or_create(name=name)
    if not is_new:
        raise ConflictError(f"An environment named {name!r} exists already.")
    audit.record(user, "environment.created", environment)
    return environment


def check_rule(rule: EnvironmentRule) -> None:
    if not any(getattr(rule, name) for name in CONDITIONS):
        raise UserError("A rule needs a pool, a class, a datacenter or a label. Otherwise it would take every node.")
    key, separator, value = rule.label.partition("=")
    if rule.label and (not key or (separator and not value) or key != key.strip() or value != value.strip()):
        raise UserError(f"Write the label as KEY=VALUE, or as KEY alone for any value, not as {rule.label!r}.")
    if key == "environment":
        raise UserError("A node with the label `environment` goes where that says, so this rule would never apply.")


def save_rule(user: User, rule_id: int | None, values: Mapping[str, Any]) -> EnvironmentRule:
    """A new rule comes last, unless `values` has a `position`. The first is 1."""
    with _editing() as rules:
        rule = EnvironmentRule(position=len(rules) + 1) if rule_id is None else _take(rules, rule_id)
        for name, value in values.items():
            setattr(rule, name, value)
        check_rule(rule)
        if not 1 <= rule.position <= len(rules) + 1:
            raise UserError(f"The position must lie between 1 and {len(rules) + 1}.")
        rules.insert(rule.position - 1, rule)
        rule.save()
        _record(user, "rule.created" if rule_id is None else "rule.changed", rule)
    return rule


def delete_rule(user: User, rule_id: int) -> None:
    with _editing() as rules:
        rule = _take(rules, rule_id)
        _record(user, "rule.deleted", rule)
        rule.delete()


@contextmanager
def _editing() -> Iterator[list[EnvironmentRule]]:
    """Gives the rules in order, and numbers them as they are left."""
    with transaction.atomic():
        rules = _numbered(list(EnvironmentRule.objects.select_for_update()))
        yield rules
        EnvironmentRule.objects.bulk_update(_numbered(rules), ["position"])
        move_nodes()
    place_clients()


def _numbered(rules: list[EnvironmentRule]) -> list[EnvironmentRule]:
    for position, rule in enumerate(rules, 1):
        rule.position = position
    return rules


def _take(rules: list[EnvironmentRule], rule_id: int) -> EnvironmentRule:
    if not (rule := next((each for each in rules if each.pk == rule_id), None)):
        raise ConflictError("Someone has just deleted this rule.")
    rules.remove(rule)
    return rule


def _record(user: User, action: str, rule: EnvironmentRule) -> None:
    audit.record(user, action, rule, position=rule.position, **{name: getattr(rule, name) for name in CONDITIONS})
