"""What this app adds to pages that know nothing of it, and what its own pages share."""

import json

from django import template
from django.http import HttpRequest

from capacity.accounts.access import signed_in_user
from capacity.accounts.models import Role
from capacity.fleet.models import Workload
from enforcement.changes import offers
from enforcement.changes.forms import typed
from enforcement.changes.models import Brakes, Change, State
from enforcement.changes.numbers import resources_of
from enforcement.changes.picking import pick_of
from enforcement.changes.proposals import Proposal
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


@register.inclusion_tag("changes/freeze_banner.html")
def freeze_banner() -> dict[str, object]:
    return {"brakes": Brakes.get()}


@register.inclusion_tag("changes/panel.html")
def change_panel(request: HttpRequest, workload: Workload) -> dict[str, object]:
    recent = list(workload.changes.all()[:RECENT_CHANGES])
    is_open = bool(recent) and recent[0].is_open  # none can follow an open one
    hindrances = {route: driver_of(route).why_unavailable(workload) for route in offers.routes_for(workload)}
    route = next((route for route, hindrance in hindrances.items() if not hindrance), None)
    can_ask = signed_in_user(request).can(Role.REQUESTER)
    offer = Proposal.advised(workload, route) if route and can_ask and not is_open else None
    return {
        "workload": workload,
        "unchangeable": None if route else next(iter(hindrances.values())),
        "open_change": recent.pop(0) if is_open else None,
        "offer": offer,
        "fields": offer and typed(offer.numbers, offer.ask),
        "has_parts": offer and len(resources_of(offer.numbers)) > 1,
        "recent": recent,
    }


@register.inclusion_tag("partials/badge.html")
def state_badge(state: str, is_rolling_back: bool = False) -> dict[str, str]:
    """Of a change or a step."""
    if is_rolling_back:
        return {"label": "Rolling back", "tone": "warning", "symbol": "progress"}
    if state == State.PENDING:
        return {"label": "Awaiting approval", "tone": "warning", "symbol": "progress"}
    return {"label": state.replace("_", " ").capitalize(), "tone": tone(state)}


@register.filter
def tone(state: str) -> str:
    return TONES.get(state, "info")


@register.filter
def as_seen(entry: Proposal) -> str:
    return json.dumps(pick_of(entry))


@register.filter
def proposal(change: Change) -> Proposal:
    return Proposal.of(change)
