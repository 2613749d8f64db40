"""The settings that only an admin sees: people, everyone's tokens and the approval rule."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from capacity.accounts import links, people
from capacity.accounts.access import requires, signed_in_user
from capacity.accounts.forms import NewPersonForm, PersonForm
from capacity.accounts.models import PEOPLE_ROLES, Role, Site, Token, User
from capacity.accounts.pages import errors_as_messages, errors_on, page_of, require_form_methods, valid_data
from capacity.accounts.views.account import revoke


@requires(Role.ADMIN)
@require_form_methods
@never_cache
def people_list(request: HttpRequest) -> HttpResponse:
    form = NewPersonForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_on(form, "name"):
            person = people.create_user(signed_in_user(request), form.cleaned_data["name"], form.cleaned_data["role"])
            return _show_new_link(request, person)
    page = page_of(request, User.objects.order_by("-is_active", "username"))
    return render(request, "accounts/people.html", {"form": form, "page": page, "roles": PEOPLE_ROLES})


@requires(Role.ADMIN)
@require_POST
def update_person(request: HttpRequest, pk: int) -> HttpResponse:
    admin, person = signed_in_user(request), get_object_or_404(User, pk=pk)
    with errors_as_messages(request):
        wanted = valid_data(PersonForm(request.POST))
        is_active = person.is_active if wanted["is_active"] is None else wanted["is_active"]
        people.update_user(admin, person, role=wanted["role"] or person.role, is_active=is_active)
        messages.success(request, f"{person} has the {person.role} role." if is_active else f"{person} is disabled.")
    stepped_down = person == admin and not person.can(Role.ADMIN)
    return redirect("overview" if stepped_down else "people")


@requires(Role.ADMIN)
@require_POST
@never_cache
def issue_link(request: HttpRequest, pk: int) -> HttpResponse:
    with errors_as_messages(request):
        return _show_new_link(request, get_object_or_404(User, pk=pk))
    return redirect("people")


@requires(Role.ADMIN)
@require_safe
def token_list(request: HttpRequest) -> HttpResponse:
    in_use = Token.objects.filter(revoked_at=None).select_related("owner").order_by("-id")
    return render(request, "accounts/tokens.html", {"page": page_of(request, in_use)})


@requires(Role.ADMIN)
@require_POST
def revoke_any_token(request: HttpRequest, pk: int) -> HttpResponse:
    revoke(request, get_object_or_404(Token, pk=pk))
    return redirect("tokens")


@requires(Role.ADMIN)
@require_form_methods
def approval(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "accounts/approval.html", {"site": Site.get()})
    on = request.POST.get("single_operator") == "on"
    people.set_single_operator(signed_in_user(request), on)
    messages.success(request, f"Single-operator mode is {'on' if on else 'off'}.")
    return redirect("approval")


def _show_new_link(request: HttpRequest, person: User) -> HttpResponse:
    link = links.create_link(signed_in_user(request), person)
    context = {"person": person, "link": link, "lifetime_seconds": links.LINK_LIFETIME.total_seconds()}
    return render(request, "accounts/new_link.html", context)
