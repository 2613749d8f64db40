"""Audit events in plain words."""

from collections.abc import Mapping

from django import template

from capacity.accounts.models import AuditEvent
from capacity.units import format_bytes, format_cores, format_duration

register = template.Library()

DETAIL_NAMES = {
    "memory_before_bytes": "limit before",
    "memory_limits_before": "limit before",
    "cpu_cores": "CPU reservation",
    "cpu_limit_cores": "CPU cap",
    "cpu_weight": "CPU weight",
    "memory_bytes": "memory reservation",
    "memory_max_bytes": "memory limit",
    "memory_limit_bytes": "memory limit",
    "memory_protected_bytes": "memory protection",
    "startup_seconds": "startup length",
    "startup_cpu_limit_cores": "CPU cap at startup",
    "startup_cpu_weight": "CPU weight at startup",
    "startup_memory_protected_bytes": "memory protection at startup",
    "wave_seconds": "pause between waves",
    "watch_seconds": "watch length",
    "concurrent_rollouts": "rollouts at a time",
    "freeze_reason": "reason",
    "memory_read_back_bytes": "read back",
    "is_active": "enabled",
}
DEEDS = {
    "change.first_approval": "First of two approvals given",
    "change.rolling_back": "Rollback begun",
    "change.drifted": "Outside change noticed",
    "change.applying": "Rollout begun",
    "change.watching": "Watch begun",
    "change.pending": "Change sent back for approval",
    "environment.rules_changed": "Rules for changes set",
    "node.refused": "Numbers not in force on an instance",
    "rollouts.configured": "Rollout settings changed",
}


@register.filter
def deed(event: AuditEvent) -> str:
    return DEEDS.get(event.action) or event.action.replace(".", " ").replace("_", " ").capitalize()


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
    is_memory = name.endswith("_bytes") or name == "memory_limits_before"
    if isinstance(value, int | float) and is_memory:
        return format_bytes(value)
    if isinstance(value, int | float) and name.endswith("_cores"):
        return f"{format_cores(value)} cores"
    if isinstance(value, int | float) and name.endswith("_seconds"):
        return format_duration(value)
    if isinstance(value, list):
        nothing = "no limit" if "limit" in name or "max" in name else "none"
        return ", ".join(nothing if each is None else _in_words(name, each) for each in value)
    if isinstance(value, Mapping):
        return ", ".join(" ".join(fact) for fact in _facts(value))
    return str(value)
