"""An environment's rules for changes, the freeze switch and the cap on rollouts."""

from django.contrib import messages
from django.db.models import Count, Q
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from capacity.accounts.access import requires, signed_in_user
from capacity.accounts.models import Role
from capacity.accounts.pages import errors_as_messages, errors_on, require_form_methods, valid_data
from capacity.fleet.models import Environment
from enforcement.changes.controls import automatic_in_words, configure_brakes
from enforcement.changes.models import Brakes, Change, State
from enforcement.changes.rules import configure_rules, rules_in
from enforcement.changes.settings_forms import CapForm, FreezeForm, RulesForm


@requires(Role.VIEWER)
@require_safe
def rollouts_page(request: HttpRequest) -> HttpResponse:
    brakes, states = Brakes.get(), (State.APPROVED, State.APPLYING, State.WATCHING)
    counts = {state.value: Count("id", filter=Q(state=state)) for state in states}
    rules = [rules_in(environment) for environment in Environment.objects.select_related("change_rules")]
    context = {
        "brakes": brakes,
        "freeze_form": FreezeForm(),
        "cap_form": CapForm(instance=brakes),
        "counts": Change.objects.filter(state__in=states).aggregate(**counts),
        "environments": [(each, automatic_in_words(each)) for each in rules],
    }
    return render(request, "changes/rollouts.html", context)


@requires(Role.APPROVER)
@require_POST
def freeze(request: HttpRequest) -> HttpResponse:
    return _set(request, FreezeForm(request.POST))


@requires(Role.ADMIN)
@require_POST
def set_cap(request: HttpRequest) -> HttpResponse:
    return _set(request, CapForm(request.POST))


def _set(request: HttpRequest, form: BaseForm) -> HttpResponse:
    user = signed_in_user(request)
    with errors_as_messages(request):
        configure_brakes(user, valid_data(form), as_admin=user.can(Role.ADMIN))
        messages.success(request, "Saved.")
    return redirect("rollouts")


@requires(Role.ADMIN)
@require_form_methods
def rules_page(request: HttpRequest, pk: int) -> HttpResponse:
    environment = get_object_or_404(Environment, pk=pk)
    rules = rules_in(environment)
    form = RulesForm(request.POST) if request.method == "POST" else RulesForm(instance=rules)
    if form.is_valid():
        with errors_on(form):
            configure_rules(signed_in_user(request), environment, form.cleaned_data)
            messages.success(request, "Saved.")
            return redirect("change-rules", pk)
    context = {"environment": environment, "form": form, "automatic": automatic_in_words(rules)}
    return render(request, "changes/rules.html", context)
