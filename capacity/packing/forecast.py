"""A forecast of daily peaks, and the date on which they pass the capacity."""

from datetime import date, timedelta
from typing import Literal

import numpy as np
from msgspec.structs import replace

from capacity.packing.projection import Projection, project
from capacity.packing.results import Forecast
from capacity.sizing.samples import Floats
from capacity.units import format_bytes, format_cores

Resource = Literal["cpu", "memory"]
Measure = Literal["asked", "used"]

LEAST_DAYS = 12  # two weeks, less the parts of days at either end
STALE_AFTER_DAYS = 7
SHOWN_DAYS, MOST_SHOWN_DAYS = 28, 90
REACH_PER_DAY_OF_HISTORY, LONGEST_REACH_DAYS = 6, 365
# An ask stays until someone changes it, while use may be back tomorrow.
DAYS_TO_CONFIRM_STEP = {"asked": 1, "used": 3}
ROUNDING = 1e-5  # a fleet that is exactly full has not run out


def forecast(
    resource: Resource,
    measure: Measure,
    past: Floats,
    today: date,
    capacity: float | None,
    so_far_today: float = 0,
) -> Forecast:
    """`past` is whole days up to yesterday, NaN where unknown. Today is forecast: its peak so far is a floor."""
    measured = np.flatnonzero(~np.isnan(past))
    first = int(measured[0]) if len(measured) else len(past)
    peaks = [None if np.isnan(peak) else peak for peak in past[first:].tolist()]
    history = Forecast(resource, measure, capacity, _dates(today, range(first - len(past), 0)), peaks)
    if lack := _lack(len(measured), len(past) - 1 - measured.max(initial=0)):
        return replace(history, summary=lack)
    reach = min(REACH_PER_DAY_OF_HISTORY * len(measured), LONGEST_REACH_DAYS)
    ahead = _at_least(project(past[first:], reach, DAYS_TO_CONFIRM_STEP[measure]), so_far_today, measure)
    # With no growth, the interval's widening alone would name a date for any fleet in the end.
    watched = reach if ahead.growth_per_day > 0 else SHOWN_DAYS
    expected, earliest = (_first_above(each[:watched], capacity) for each in (ahead.expected, ahead.high))
    shown = min(max(SHOWN_DAYS, (expected or earliest or 0) + 7), MOST_SHOWN_DAYS, reach)
    days = _dates(today, range(reach))
    result = replace(
        history,
        days=days[:shown],
        expected=ahead.expected[:shown].tolist(),
        low=ahead.low[:shown].tolist(),
        high=ahead.high[:shown].tolist(),
        growth_per_day=ahead.growth_per_day,
        runs_out_on=None if expected is None else days[expected],
        runs_out_earliest=None if earliest is None else days[earliest],
    )
    return replace(
        result, summary=f"{_trend(resource, ahead.growth_per_day, len(measured))} {_outlook(result, watched)}"
    )


def _dates(today: date, offsets: range) -> list[str]:
    return [(today + timedelta(offset)).isoformat() for offset in offsets]


def _lack(measured_days: int, days_since: int) -> str:
    if measured_days < LEAST_DAYS:
        return f"Too little history: a forecast needs {LEAST_DAYS} whole days, and has {measured_days}."
    if days_since > STALE_AFTER_DAYS:
        return f"Too little recent history: none of the last {days_since} days was measured in full."
    return ""


def _at_least(ahead: Projection, so_far_today: float, measure: Measure) -> Projection:
    raised = max(so_far_today - ahead.high[0], 0) if measure == "asked" else 0
    expected, low, high = (each + raised for each in (ahead.expected, ahead.low, ahead.high))
    for each in (expected, low, high):
        each[0] = max(each[0], so_far_today)
    return Projection(expected, low, high, ahead.growth_per_day)


def _first_above(values: Floats, capacity: float | None) -> int | None:
    above = np.flatnonzero(values > (np.inf if capacity is None else capacity * (1 + ROUNDING)))
    return int(above[0]) if len(above) else None


def _trend(resource: Resource, growth_per_day: float, measured_days: int) -> str:
    if not growth_per_day:
        return "No clear trend" + (", but slow growth takes four weeks to show." if measured_days < 4 * 7 else ".")
    weekly = abs(7 * growth_per_day)
    amount = f"{format_cores(weekly)} cores" if resource == "cpu" else format_bytes(weekly)
    return f"{'Growing' if growth_per_day > 0 else 'Falling'} by {amount} a week."


def _outlook(result: Forecast, watched_days: int) -> str:
    expected, earliest = result.runs_out_on, result.runs_out_earliest
    if result.capacity is None:
        return "There are no nodes to compare it with."
    if expected == result.days[0]:
        return "Its peaks are above the capacity already."
    if expected:
        return f"Expected to run out on {expected}" + (
            "." if earliest == expected else f", at the earliest on {earliest}."
        )
    unlikely = f"Not expected to run out in the next {watched_days} days"
    return f"{unlikely}, but a high day could from {earliest} on." if earliest else f"{unlikely}."
