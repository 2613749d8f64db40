"""Who may call a page or an API action."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from rest_framework.permissions import SAFE_METHODS, BasePermission

from capacity.accounts.models import Role, Token, User

if TYPE_CHECKING:
    from rest_framework.request import Request
    from rest_framework.views import APIView

Arguments = ParamSpec("Arguments")
Page = Callable[Concatenate[HttpRequest, Arguments], HttpResponse]


def signed_in_user(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied("Sign in first.")
    return request.user


def requires(role: Role) -> Callable[[Page[Arguments]], Page[Arguments]]:
    def decorate(page: Page[Arguments]) -> Page[Arguments]:
        @wraps(page)
        def guarded(request: HttpRequest, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> HttpResponse:
            if not signed_in_user(request).can(role):
                raise PermissionDenied(f"This needs the {role} role.")
            return page(request, *args, **kwargs)

        return guarded

    return decorate


def has_role(request: "Request", role: Role) -> bool:
    """A token may be allowed less than its owner."""
    caller: object = request.auth or request.user
    return isinstance(caller, Token | User) and caller.can(role)


class HasRole(BasePermission):
    """Viewers read and admins write, unless the view names another `writer`, or `roles` for its actions."""

    def has_permission(self, request: "Request", view: "APIView") -> bool:
        default = Role.VIEWER if request.method in SAFE_METHODS else getattr(view, "writer", Role.ADMIN)
        role = getattr(view, "roles", {}).get(getattr(view, "action", None), default)
        self.message = f"This needs the {role} role."
        return has_role(request, role)
