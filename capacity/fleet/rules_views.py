from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from capacity.accounts.access import requires, signed_in_user
from capacity.accounts.models import Role
from capacity.accounts.pages import errors_as_messages, errors_on, require_form_methods, valid_data
from capacity.fleet import rules
from capacity.fleet.coverage import Fleet
from capacity.fleet.models import EnvironmentRule


class RuleForm(forms.ModelForm[EnvironmentRule]):
    class Meta:
        model = EnvironmentRule
        fields = ["pool", "node_class", "datacenter", "label", "environment"]
        labels = {"pool": "Node pool", "environment": "Goes to the environment"}
        help_texts = {"label": "KEY=VALUE, or KEY alone. Of the agent's labels or Nomad's meta."}


class PositionForm(forms.Form):
    position = forms.IntegerField()


@requires(Role.ADMIN)
@require_POST
def create_environment(request: HttpRequest) -> HttpResponse:
    with errors_as_messages(request):
        environment = rules.create_environment(signed_in_user(request), request.POST.get("name", "").strip())
        messages.success(request, f"{environment} is created. Add a rule to give it nodes.")
    return redirect("environment-rules")


@requires(Role.ADMIN)
@require_form_methods
def rule_list(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """With the form for a new rule, or for the one that `pk` names."""
    edited = None if pk is None else get_object_or_404(EnvironmentRule, pk=pk)
    form, fleet, preview = RuleForm(request.POST if request.method == "POST" else None, instance=edited), Fleet(), None
    if form.is_valid():
        with errors_on(form):
            if "preview" not in request.POST:
                rule = rules.save_rule(signed_in_user(request), pk, form.cleaned_data)
                messages.success(request, f"The {rule} is saved, and the nodes are placed again.")
                return redirect("environment-rules")
            rules.check_rule(form.instance)
            preview = fleet.coverage(form.instance)
    rows = [(rule, fleet.coverage(rule)) for rule in EnvironmentRule.objects.select_related("environment")]
    return render(request, "fleet/rules.html", {"rows": rows, "form": form, "preview": preview})


@requires(Role.ADMIN)
@require_POST
def move_rule(request: HttpRequest, pk: int) -> HttpResponse:
    with errors_as_messages(request):
        rules.save_rule(signed_in_user(request), pk, valid_data(PositionForm(request.POST)))
    return redirect("environment-rules")


@requires(Role.ADMIN)
@require_POST
def delete_rule(request: HttpRequest, pk: int) -> HttpResponse:
    with errors_as_messages(request):
        rules.delete_rule(signed_in_user(request), pk)
        messages.success(request, "The rule is deleted, and the nodes are placed again.")
    return redirect("environment-rules")
