from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from capacity.accounts.access import requires, signed_in_user
from capacity.accounts.models import Role
from capacity.accounts.pages import errors_as_messages, errors_on, require_form_methods, valid_data
from capacity.fleet.models import Environment
from capacity.planning import configuring
from capacity.planning.forms import BalanceForm, CurrencyForm, PriceForm
from capacity.planning.models import Price, Pricing

SAVED = "Saved. It counts for the plans that are run from now on."


@requires(Role.ADMIN)
@require_form_methods
def prices(request: HttpRequest) -> HttpResponse:
    form = PriceForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_on(form):
            configuring.set_price(signed_in_user(request), **form.cleaned_data)
            messages.success(request, SAVED)
            return redirect("prices")
    unit = {"currency": Pricing.get().currency}
    rows = Price.objects.select_related("environment")
    context = {"prices": rows, "form": form, "currency_form": CurrencyForm(initial=unit), **unit}
    return render(request, "planning/prices.html", context)


@requires(Role.ADMIN)
@require_POST
def currency(request: HttpRequest) -> HttpResponse:
    with errors_as_messages(request):
        configuring.set_currency(signed_in_user(request), **valid_data(CurrencyForm(request.POST)))
        messages.success(request, SAVED)
    return redirect("prices")


@requires(Role.ADMIN)
@require_POST
def delete_price(request: HttpRequest, pk: int) -> HttpResponse:
    price = get_object_or_404(Price, pk=pk)
    configuring.remove_price(signed_in_user(request), price)
    messages.success(request, f"The {price} is removed.")
    return redirect("prices")


@requires(Role.ADMIN)
@require_form_methods
def balance(request: HttpRequest, pk: int) -> HttpResponse:
    environment = get_object_or_404(Environment, pk=pk)
    initial = BalanceForm.initial_for(configuring.target_of(environment))
    form = BalanceForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        with errors_on(form):
            configuring.set_target(signed_in_user(request), environment, form.target())
            messages.success(request, SAVED)
            return redirect("balance-target", pk)
    return render(request, "planning/balance_target.html", {"environment": environment, "form": form})
