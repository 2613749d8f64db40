from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from capacity.accounts.access import requires, signed_in_user
from capacity.accounts.models import Role
from capacity.accounts.pages import errors_as_messages, errors_on, require_form_methods, valid_data
from capacity.fleet.models import Environment, Workload
from capacity.recommendations import tuning
from capacity.recommendations.forgetting import forget_history
from capacity.recommendations.forms import EnvironmentForm, WorkloadSettingsForm
from capacity.recommendations.models import WorkloadSettings
from capacity.sizing.policies import POLICIES


@requires(Role.ADMIN)
@require_safe
def environment_list(request: HttpRequest) -> HttpResponse:
    forms = [EnvironmentForm(instance=each, auto_id=f"environment-{each.pk}-%s") for each in Environment.objects.all()]
    return render(request, "recommendations/environments.html", {"forms": forms, "policies": POLICIES})


@requires(Role.ADMIN)
@require_POST
def configure_environment(request: HttpRequest, pk: int) -> HttpResponse:
    environment = get_object_or_404(Environment, pk=pk)
    with errors_as_messages(request):
        tuning.configure_environment(signed_in_user(request), pk, valid_data(EnvironmentForm(request.POST)))
        messages.success(request, f"Saved. The advice for {environment} is being computed again.")
    return redirect("environments")


@requires(Role.APPROVER)
@require_form_methods
def configure_workload(request: HttpRequest, pk: int) -> HttpResponse:
    workload = get_object_or_404(Workload, pk=pk)
    initial = WorkloadSettingsForm.initial_for(WorkloadSettings.of(workload))
    form = WorkloadSettingsForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        with errors_on(form):
            tuning.configure_workload(signed_in_user(request), workload, form.cleaned_data)
            messages.success(request, "Saved, and the advice is computed again.")
            return redirect("workload", pk)
    return render(request, "recommendations/workload_settings.html", {"workload": workload, "form": form})


@requires(Role.ADMIN)
@require_POST
def forget(request: HttpRequest, pk: int) -> HttpResponse:
    forget_history(signed_in_user(request), get_object_or_404(Workload, pk=pk))
    messages.success(request, "Its history is forgotten.")
    return redirect("workload", pk)
