"""What this app adds to pages that know nothing of it."""

from django import template
from django.http import HttpRequest

from capacity.accounts.access import signed_in_user
from capacity.accounts.models import Role
from capacity.fleet.forms import as_typed
from capacity.fleet.models import Workload
from enforcement.changes import checks, offers, requesting
from enforcement.changes.forms import ChangeForm, fingerprint
from enforcement.changes.models import OPEN_STATES, Change, State
from enforcement.changes.routes import driver_of

register = template.Library()

RECENT_CHANGES = 3
TONES = {
    **dict.fromkeys(["approved", "applying", "watching", "ordered"], "progress"),
    **dict.fromkeys(["done", "applied"], "good"),
    **dict.fromkeys(["refused", "failed", "rolled_back", "rollback_failed", "unanswered"], "danger"),
}


@register.inclusion_tag("changes/nav_entry.html")
def changes_nav_entry(request: HttpRequest) -> dict[str, object]:
    return {"request": request, "pending_count": Change.objects.filter(state=State.PENDING).count()}


@register.inclusion_tag("changes/panel.html")
def change_panel(request: HttpRequest, workload: Workload) -> dict[str, object]:
    unchangeable, open_change = driver_of("live").why_unavailable(workload), requesting.open_change(workload)
    can_ask = signed_in_user(request).can(Role.REQUESTER) and not unchangeable and not open_change
    return {
        "workload": workload,
        "unchangeable": unchangeable,
        "open_change": open_change,
        "can_ask": can_ask,
        "offer": _offer(workload) if can_ask else None,
        "form": ChangeForm(),
        "recent": Change.objects.filter(workload=workload).exclude(state__in=OPEN_STATES)[:RECENT_CHANGES],
    }


@register.inclusion_tag("partials/badge.html")
def state_badge(state: str) -> dict[str, str]:
    """Of a change or a step."""
    if state == State.PENDING:
        return {"label": "Awaiting approval", "tone": "warning", "symbol": "progress"}
    return {"label": state.replace("_", " ").capitalize(), "tone": tone(state)}


@register.filter
def tone(state: str) -> str:
    return TONES.get(state, "info")


def _offer(workload: Workload) -> dict[str, object] | None:
    if not (limit := offers.acceptable_advice(workload, "live").get("memory_max_bytes")):
        return None
    concerns = checks.concerns(workload, "live", {"memory_max_bytes": limit})
    return {"bytes": limit, "typed": as_typed(limit), "concerns": concerns, "seen": fingerprint(limit, concerns)}
