from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from capacity.accounts.access import requires, signed_in_user
from capacity.accounts.models import Role
from capacity.accounts.pages import errors_as_messages, errors_on, require_form_methods
from capacity.planning.forms import PlanForm
from capacity.planning.models import Plan, Pricing
from capacity.planning.plans import create_plan, delete_plan


@requires(Role.REQUESTER)
@require_form_methods
def new_plan(request: HttpRequest) -> HttpResponse:
    form = PlanForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_on(form):
            typed = form.cleaned_data
            return redirect(create_plan(signed_in_user(request), typed["environment"], form.scenario(), typed["name"]))
    return render(request, "planning/new.html", {"form": form, "currency": Pricing.get().currency})


@requires(Role.REQUESTER)
@require_POST
def run_again(request: HttpRequest, pk: int) -> HttpResponse:
    """As a new plan, so that the two can be compared."""
    plan = get_object_or_404(Plan, pk=pk)
    with errors_as_messages(request):
        plan = create_plan(signed_in_user(request), plan.environment, plan.scenario, plan.name)
    return redirect(plan)


@requires(Role.REQUESTER)
@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    user, plan = signed_in_user(request), get_object_or_404(Plan, pk=pk)
    with errors_as_messages(request):
        delete_plan(user, plan, as_admin=user.can(Role.ADMIN))
        messages.success(request, f"The plan “{plan}” is deleted.")
    return redirect("plans")
