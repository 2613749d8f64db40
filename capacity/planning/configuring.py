"""Prices and balance targets. Every change is audited."""

import re
from collections.abc import Callable

from django.db import transaction

from capacity.accounts import audit
from capacity.accounts.models import User
from capacity.accounts.settings import assign
from capacity.errors import UserError
from capacity.fleet.models import Environment
from capacity.fleet.validation import check_name
from capacity.packing.scenario import BalanceTarget
from capacity.packing.supposing import MOST_PRICE, check_target
from capacity.planning.models import Balancing, Price, Pricing

_ATTRIBUTE = re.compile(r"node\.(?:datacenter|class|pool|unique\.name|unique\.id)|(?:attr|meta)\.[\w.\-/]+")


def pricer() -> Callable[[int, str], float | None]:
    """Gives the monthly price of a node by its environment's id and its class."""
    prices = {(each.environment_id, each.node_class): each.monthly_price for each in Price.objects.all()}

    def price_of(environment_id: int, node_class: str) -> float | None:
        keys = [(environment_id, node_class), (None, node_class)] if node_class else []
        return next((prices[key] for key in [*keys, (environment_id, ""), (None, "")] if key in prices), None)

    return price_of


@transaction.atomic
def set_price(user: User, environment: Environment | None, node_class: str, monthly_price: float) -> Price:
    if not 0 <= monthly_price <= MOST_PRICE:
        raise UserError(f"A price must lie between 0 and {MOST_PRICE:,.0f}, not {monthly_price:g}.")
    if node_class := node_class.strip():
        check_name("A node class", node_class)
    price, _ = Price.objects.update_or_create(
        environment=environment, node_class=node_class, defaults={"monthly_price": monthly_price}
    )
    audit.record(user, "price.set", price, monthly_price=monthly_price)
    return price


@transaction.atomic
def remove_price(user: User, price: Price) -> None:
    audit.record(user, "price.removed", price)
    price.delete()


@transaction.atomic
def set_currency(user: User, currency: str) -> Pricing:
    """It only names the unit. Nothing is converted."""
    pricing = Pricing.get()
    if changed := assign(pricing, {"currency": currency.strip()}):
        pricing.save()
        audit.record(user, "prices.configured", pricing, **changed)
    return pricing


def target_of(environment: Environment | None) -> BalanceTarget:
    balancing = Balancing.objects.filter(environment=environment).first() if environment else None
    return balancing.target if balancing else BalanceTarget()


@transaction.atomic
def set_target(user: User, environment: Environment, target: BalanceTarget) -> BalanceTarget:
    name = target.attribute.strip().removeprefix("${").removesuffix("}")
    name = f"node.{name}" if name in ("datacenter", "class", "pool") else name
    if not _ATTRIBUTE.fullmatch(name):
        raise UserError(f"{target.attribute!r} is not a node attribute. Write it like node.datacenter or meta.rack.")
    check_name("An attribute", attribute := f"${{{name}}}")
    for value in target.percent_by_value:
        check_name("A value", value)
    check_target(target)
    facts = {"attribute": attribute, "percent_by_value": target.percent_by_value}
    balancing, _ = Balancing.objects.update_or_create(environment=environment, defaults=facts)
    audit.record(user, "environment.balance_set", environment, **facts)
    return balancing.target
