"""Prices and a few saved plans, which the worker answers once it has started."""

from capacity.accounts.models import User
from capacity.fleet.models import Environment
from capacity.packing.scenario import Scenario, Shape
from capacity.planning.models import Price
from capacity.planning.plans import create_plan
from capacity.units import GIB

SHAPES = (Shape("small", 8, 32 * GIB, 215), Shape("compute", 32, 64 * GIB, 640), Shape("memory", 16, 128 * GIB, 560))


def add_plans(requester: User) -> None:
    production = Environment.objects.get(name="production")
    Price.objects.create(monthly_price=290)
    Price.objects.create(environment=production, node_class="reserved", monthly_price=340)
    Price.objects.create(environment=production, node_class="on-demand", monthly_price=480)
    create_plan(requester, None, Scenario())
    create_plan(requester, production, Scenario(growth_percent=120))
    create_plan(requester, None, Scenario(recommendations=True, shapes=SHAPES), "After the recommendations")
