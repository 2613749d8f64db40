"""Signing in and out."""

import time

from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from capacity.accounts import audit, links
from capacity.accounts.access import requires
from capacity.accounts.forms import SignInForm
from capacity.accounts.models import Role, User
from capacity.accounts.pages import require_form_methods

LINK_USED_AT = "link_used_at"


@login_not_required
@require_form_methods
@sensitive_post_parameters()
@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    form = SignInForm(request, request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render(request, "accounts/sign_in.html", {"form": form})
    _start_session(request, form.get_user(), "password")
    wanted = request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    return redirect(wanted if is_ours else "overview")


@login_not_required
@require_safe
@never_cache
def sign_in_by_link(request: HttpRequest, secret: str) -> HttpResponse:
    if request.method == "HEAD":  # mail scanners and link previews must not use it up
        return HttpResponse()
    if not (user := links.redeem_link(secret)):
        return render(request, "accounts/link_spent.html", status=410)
    _start_session(request, user, "link")
    request.session[LINK_USED_AT] = time.time()
    return redirect("overview")


@requires(Role.VIEWER)
@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("sign-in")


def came_by_link(request: HttpRequest) -> bool:
    """A link that was used lately stands in for a forgotten password."""
    used_at: float = request.session.get(LINK_USED_AT, 0)
    return time.time() - used_at < links.LINK_LIFETIME.total_seconds()


def _start_session(request: HttpRequest, user: User, method: str) -> None:
    auth.login(request, user)
    audit.record(user, "user.signed_in", user, method=method)
