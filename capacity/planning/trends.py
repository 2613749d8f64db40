"""Forecasts of what environments ask and use."""

from collections.abc import Sequence
from datetime import UTC, datetime

from django.db.models import Q
from msgspec.structs import replace

from capacity.fleet.models import Node
from capacity.history.days import first_day_kept
from capacity.packing.forecast import Measure, Resource, forecast
from capacity.packing.model import Host
from capacity.packing.results import Forecast
from capacity.planning.daily import DailyTotal
from capacity.planning.day_sums import TOTALS
from capacity.planning.peaks import Totals, daily_peaks, totals_of
from capacity.planning.totalling import KEPT_DAYS, refresh_totals
from capacity.units import DAY, MIB

REFRESH_SECONDS = 1  # a worker does the rest
WELL_MEASURED_SHARE = 0.9
UNASKED = {"cpu": "Nothing here reserves CPU, and a cap is no reservation.", "memory": "Nothing here asks for memory."}


def forecasts_of(environment_ids: Sequence[int], hosts: Sequence[Host]) -> list[Forecast]:
    """Of CPU asked and used, then of memory asked and used."""
    days_left = refresh_totals(environment_ids, REFRESH_SECONDS)
    today = first_day_kept(0)
    rows = list(DailyTotal.objects.filter(environment__in=environment_ids, day__range=(today - KEPT_DAYS, today)))
    environments = _totals(environment_ids, [row for row in rows if row.day < today], today - KEPT_DAYS)
    measured_share = min((each.measured_share for each in environments), default=1)
    so_far: dict[tuple[Resource, Measure], float] = {
        ("cpu", "asked"): sum(row.cpu_asked_cores or 0 for row in rows if row.day == today),
        ("memory", "asked"): sum(row.memory_asked_bytes or 0 for row in rows if row.day == today),
    }
    date = datetime.fromtimestamp(today * DAY, UTC).date()
    forecasts = [
        forecast(*key, peaks, date, _capacity(*key, hosts), so_far.get(key, 0))
        for key, peaks in zip(TOTALS, daily_peaks(environments).T, strict=True)
    ]
    if any(each.past for each in forecasts):
        forecasts = [_unless_unasked(each, so_far.get((each.resource, each.measure))) for each in forecasts]
    return [_with_caveats(each, measured_share, days_left) for each in forecasts]


def _totals(environment_ids: Sequence[int], rows: list[DailyTotal], first_day: int) -> list[Totals]:
    # A silent agent whose node Nomad still hears from has failed. Any other node may have been taken away.
    present = Node.objects.filter(Q(pk__in=Node.objects.present()) | Q(client__status="ready"))
    present_ids = set(present.values_list("id", flat=True))
    return [
        totals_of([row for row in rows if row.environment_id == pk], first_day, present_ids) for pk in environment_ids
    ]


def _capacity(resource: Resource, measure: Measure, hosts: Sequence[Host]) -> float | None:
    def of(host: Host) -> float:
        if measure == "asked":
            return host.cpu_mhz / host.mhz_per_core if resource == "cpu" else host.memory_mib * MIB
        return host.cpu_cores if resource == "cpu" else host.memory_bytes

    return sum(map(of, hosts)) if hosts else None


def _unless_unasked(result: Forecast, asked_today: float | None) -> Forecast:
    """More history would not help where nothing declares an ask."""
    return replace(result, summary=UNASKED[result.resource]) if asked_today == 0 and not result.past else result


def _with_caveats(result: Forecast, measured_share: float, days_left: int) -> Forecast:
    sentences = [result.summary]
    if result.measure == "used" and measured_share < WELL_MEASURED_SHARE:
        sentences.append(f"Real use is higher: up to {1 - measured_share:.0%} of the asked memory is not measured.")
    if days_left:
        sentences.append("Some days are still being added up.")
    return replace(result, summary=" ".join(sentences))
