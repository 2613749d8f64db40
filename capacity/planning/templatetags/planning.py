from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import msgspec
from django import template
from django.template import RequestContext
from django.templatetags.static import static

from capacity.fleet.amounts import unit_for
from capacity.packing.results import Forecast, Loss, ShapeOutcome, SpreadAdvice
from capacity.planning import figures
from capacity.project.plotly_finder import PLOTLY_PATH

SHOWN = 8

register = template.Library()
register.filter(figures.counted)
register.filter(figures.drawback)
register.filter(figures.headline)
register.filter(figures.is_measured)
register.filter(figures.money)
register.filter(figures.number_of_money)
register.filter(figures.risk_of)
register.filter(figures.size)
register.filter(figures.span)
register.filter("algorithm", lambda name: figures.ALGORITHMS.get(name, name))


@dataclass(frozen=True)
class Shortlist:
    name: str
    rows: Sequence[object]
    count: int
    can_grow: bool


@register.simple_tag(takes_context=True)
def shortlist(
    context: RequestContext, name: str, rows: Sequence[object], shown: int = SHOWN, left_out: int = 0
) -> Shortlist:
    """The first few, unless the address asks for all of the list with this name. The plan lacks `left_out` more."""
    listed = rows if context.request.GET.get("all") == name else rows[:shown]
    return Shortlist(name, listed, len(rows) + left_out, can_grow=len(listed) < len(rows))


@register.filter
def less(one: float | None, other: float | None) -> float | None:
    return None if one is None or other is None else round(one - other, 2)


@register.filter
def left_over(loss: Loss) -> int:
    return sum(each.count for each in loss.unplaced)


@register.filter
def harmful(losses: list[Loss]) -> list[Loss]:
    """The worst first."""
    return sorted(filter(left_over, losses), key=left_over, reverse=True)


@register.filter
def highest_cost(outcomes: list[ShapeOutcome]) -> float:
    return max(each.monthly_cost or 0 for each in outcomes)


@register.filter
def jobs_by_block(spreads: list[SpreadAdvice]) -> list[tuple[str, list[str]]]:
    jobs = defaultdict(list)
    for each in spreads:
        jobs[each.hcl].append(each.job)
    return list(jobs.items())


@register.filter
def day(iso_date: str) -> str:
    when = date.fromisoformat(iso_date)
    return f"{when.day} {when:%b %Y}"


@register.inclusion_tag("planning/forecast_charts.html")
def forecast_charts(forecasts: list[Forecast]) -> dict[str, object]:
    ordered = sorted(forecasts, key=lambda each: (each.resource != "memory", each.measure))
    return {"charts": [_chart(each) for each in ordered], "plotly_url": static(PLOTLY_PATH)}


def _chart(forecast: Forecast) -> dict[str, object]:
    unit = unit_for(forecast.resource, forecast.capacity, *forecast.past, *forecast.high)
    return {
        "forecast": forecast,
        "unit": unit,
        "has_past": any(value is not None for value in forecast.past),
        "drawn": msgspec.to_builtins(forecast) | {"unit": {"name": unit.name, "size": unit.size}},
        "past": list(zip(forecast.past_days, forecast.past, strict=True)),
        "ahead": list(zip(forecast.days, forecast.expected, forecast.low, forecast.high, strict=True)),
    }
