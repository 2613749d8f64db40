"""A made-up result with every part filled in, for what shows a plan."""

from datetime import date, timedelta

import msgspec
from django.utils import timezone

from capacity.packing import results as r
from capacity.packing.scenario import Scenario, Shape
from capacity.planning.models import Plan, State
from capacity.units import GIB

RISK = r.Risk(7, 0.999, 0.2, 0, 0.01, 0, [])


def node_load(name, datacenter, fullness, *, is_eligible=True, overflow_minutes=0):
    def share(part):
        return r.Amount(16 * part * 0.7, int(64 * GIB * part))

    whole = r.Amount(16, 64 * GIB)
    risk = r.NodeRisk(share(fullness / 4), share(fullness / 2), overflow_minutes, 0, share(fullness))
    return r.NodeLoad(name, datacenter, is_eligible, 3, whole, whole, share(fullness), risk)


def forecasts(summary):
    days = [(date(2026, 3, 1) + timedelta(n)).isoformat() for n in range(40)]
    line = [(100 + 4 * n + n * 7 % 5) * GIB for n in range(40)]
    low, high = ([each * factor for each in line[20:]] for factor in (0.9, 1.1))
    ahead = (days[20:], line[20:], low, high, 4 * GIB, days[34], days[29], summary)
    young = r.Forecast("cpu", "used", 8, days[:3], [1, None, 2], summary="Too little history.")
    return [r.Forecast("memory", "used", 236 * GIB, days[:20], line[:20], *ahead), young]


def made_up_result(name="n", nodes=4, **changes):
    """Every text holds `name`. Node 0 is ineligible, node 1 overflows afterwards, and every third is drained."""
    places = [(f"{name}{n:04}", f"{name}-dc{n % 5 % 2}") for n in range(nodes)]
    before = [node_load(*place, n * 37 % 80 / 100, is_eligible=n > 0) for n, place in enumerate(places)]
    after = [node_load(*place, 0.9, overflow_minutes=int(n == 1)) for n, place in enumerate(places) if n % 3 != 2]
    drained = [node for node, _ in places[2::3]]
    moves = [r.Move(name, node, places[1][0]) for node in drained]
    unplaced, some, runs = [r.Unplaced(name, 2, f"{name} is exhausted")], r.Amount(2, 8 * GIB), r.Range(2, 3, 4)
    losses = [r.Loss(name, 5, unplaced)]
    resilience = r.Resilience(losses, losses, [r.Concentration(name, 2, "datacenter", name)])
    result = r.Result(
        fits=True,
        summary=f"Summary of {name}.",
        unplaced=[],
        before=r.Layout(before, 100.0 * len(before), RISK),
        after=r.Layout(after, 100.0 * len(after), msgspec.structs.replace(RISK, storm_overflow_nodes=[name])),
        draining=r.Draining(drained, moves, 1, 2, why_no_more=f"Because of {name}."),
        scheduling=[r.Scheduling(each, runs, runs, runs, runs, RISK) for each in ("binpack", "spread")],
        shapes=[
            r.ShapeOutcome(Shape(name, 8, GIB, 5), 3, 15, RISK),
            r.ShapeOutcome(Shape(name, 1, GIB), None, None, None, unplaced),
        ],
        headroom=r.Headroom(some, some, some, some),
        resilience=resilience,
        resilience_after=resilience,
        balance=r.Balance(
            name, [r.Share(name, 50, 90, 55)], moves[:1], [r.SpreadAdvice(name, name)], [r.Idle("node", name, name)]
        ),
        caveats=[f"Caveat about {name}."],
        forecasts=forecasts(name),
    )
    return msgspec.structs.replace(result, **changes)


def saved_plan(result, name="A plan", scenario=None, **fields):
    done = {"state": State.DONE, "finished_at": timezone.now(), "currency": "EUR", **Plan.fields_of(result)}
    return Plan.objects.create(name=name, supposed=msgspec.to_builtins(scenario or Scenario()), **done | fields)
