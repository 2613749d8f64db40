"""A person's own password and tokens."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from capacity.accounts import audit, tokens
from capacity.accounts.access import requires, signed_in_user
from capacity.accounts.forms import TokenForm
from capacity.accounts.models import Role, Token, User
from capacity.accounts.pages import errors_as_messages, page_of, require_form_methods, valid_data
from capacity.accounts.views.sessions import LINK_USED_AT, came_by_link


@requires(Role.VIEWER)
@require_form_methods
@sensitive_post_parameters()
def account(request: HttpRequest) -> HttpResponse:
    user = signed_in_user(request)
    password_form = _password_form(request, request.POST if request.method == "POST" else None)
    if password_form.is_valid():
        _save_password(request, password_form)
        return redirect("account")
    own_tokens = page_of(request, user.tokens.filter(revoked_at=None).order_by("-id"))
    context = {"password_form": password_form, "token_form": TokenForm(user), "page": own_tokens}
    return render(request, "accounts/account.html", context)


@requires(Role.VIEWER)
@require_POST
@never_cache
def create_token(request: HttpRequest) -> HttpResponse:
    user = signed_in_user(request)
    with errors_as_messages(request):
        wanted = valid_data(TokenForm(user, request.POST))
        # Shown in this answer and not after a redirect, so that the secret is never stored.
        secret = tokens.create_token(user, user, wanted["role"], wanted["label"])
        return render(request, "accounts/new_token.html", {"secret": secret, "role": wanted["role"]})
    return redirect("account")


@requires(Role.VIEWER)
@require_POST
def revoke_own_token(request: HttpRequest, pk: int) -> HttpResponse:
    revoke(request, get_object_or_404(Token, pk=pk, owner=signed_in_user(request)))
    return redirect("account")


def revoke(request: HttpRequest, token: Token) -> None:
    tokens.revoke_token(signed_in_user(request), token)
    messages.success(request, f"The token {token} is revoked.")


def _password_form(request: HttpRequest, data: QueryDict | None) -> "SetPasswordForm[User]":
    user = signed_in_user(request)
    knows_one = user.has_usable_password() and not came_by_link(request)
    form = PasswordChangeForm(user, data) if knows_one else SetPasswordForm(user, data)
    form.fields["new_password1"].help_text = "At least 10 characters, and not a common password."
    form.fields["new_password2"].label, form.fields["new_password2"].help_text = "Repeat it", ""
    for field in form.fields.values():
        field.widget.attrs.pop("autofocus", None)
    return form


@transaction.atomic
def _save_password(request: HttpRequest, form: "SetPasswordForm[User]") -> None:
    user = form.save(commit=False)
    user.save(update_fields=["password"])
    audit.record(user, "user.password_set", user)
    update_session_auth_hash(request, user)
    request.session.pop(LINK_USED_AT, None)
    messages.success(request, "Your password is set. Your other sessions are signed out.")
