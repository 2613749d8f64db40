"""Audit events in plain words."""

from collections.abc import Mapping

from django import template

from capacity.accounts.models import AuditEvent
from capacity.units import format_bytes, format_limit

register = template.Library()

DETAIL_NAMES = {
    "memory_before_bytes": "limit before",
    "memory_limits_before": "limit before",
    "memory_max_bytes": "new limit",
    "memory_read_back_bytes": "read back",
    "is_active": "enabled",
}


@register.filter
def deed(event: AuditEvent) -> str:
    return event.action.replace(".", " ").replace("_", " ").capitalize()


@register.filter
def facts(event: AuditEvent) -> list[tuple[str, str]]:
    return _facts(event.details)


def _facts(details: Mapping[str, object]) -> list[tuple[str, str]]:
    return [
        (DETAIL_NAMES.get(name, name.replace("_", " ")), _in_words(name, value))
        for name, value in details.items()
        if value not in ("", None) and (name, value) != ("self_approved", False)
    ]


def _in_words(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) and name.endswith("_bytes"):
        return format_bytes(value)
    if isinstance(value, list) and name == "memory_limits_before":
        return ", ".join(map(format_limit, value))
    if isinstance(value, Mapping):
        return ", ".join(" ".join(fact) for fact in _facts(value))
    return str(value)
