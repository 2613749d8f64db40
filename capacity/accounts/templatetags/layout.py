"""What the frame of every page needs. The 500 page has no context, so settings are read here."""

from django import template
from django.conf import settings
from django.http import HttpRequest
from django.templatetags.static import static
from django.utils.html import format_html

from capacity.accounts.models import User

register = template.Library()


@register.simple_tag
def is_simulated() -> bool:
    return bool(settings.SIMULATED)


@register.simple_tag
def server_url(request: HttpRequest) -> str:
    return settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")


@register.simple_tag
def icon(name: str) -> str:
    """Decoration only: put words beside it."""
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name)


@register.simple_tag
def current_if(request: HttpRequest, prefix: str) -> str:
    """For `aria-current` on a link to the section that begins with `prefix`."""
    is_inside = request.path == prefix if prefix == "/" else request.path.startswith(prefix)
    return "page" if is_inside else "false"


@register.filter
def can(user: object, role: str) -> bool:
    return isinstance(user, User) and user.can(role)
