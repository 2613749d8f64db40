from django import template
from django.utils.html import format_html

from capacity.fleet.amounts import Resource, Unit, unit_for

register = template.Library()

MINUS = "\N{MINUS SIGN}"


@register.filter
def amount(value: float | str | None, unit: Unit | Resource) -> str:
    """In the unit of its row, or given a resource, in the unit that suits it alone."""
    return _quantity(value, unit, plus="")


@register.filter
def signed(value: float | str | None, unit: Unit | Resource) -> str:
    return _quantity(value, unit, plus="+")


@register.filter
def magnitude(value: float | None) -> float | None:
    return None if value is None else abs(value)


@register.filter
def percent_of(part: float | None, whole: float | None) -> str:
    return f"{abs(part) / whole:,.0%}" if part is not None and whole else ""


@register.filter
def width_in(part: float | None, whole: float | None) -> str:
    """As a CSS length."""
    return f"{(part or 0) / whole:.2%}" if whole else "0%"


def _quantity(value: float | str | None, unit: Unit | Resource, plus: str) -> str:
    if value is None or isinstance(value, str):  # a template gives "" for what it cannot find
        return format_html('<span class="none" role="img" aria-label="none">{}</span>', "\N{EN DASH}")
    if not isinstance(unit, Unit):
        unit = unit_for(unit, value)
    sign = MINUS if value < 0 else plus if value > 0 else ""
    number = sign + unit.number(abs(value))
    return format_html('<span class="amount">{} <span class="unit">{}</span></span>', number, unit.name)
