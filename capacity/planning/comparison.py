"""Plans side by side."""

from collections.abc import Callable
from dataclasses import dataclass

from capacity.packing.results import Resilience, Result
from capacity.planning.figures import UNKNOWN, counted, money, risk_rows, size, suppositions_of
from capacity.planning.models import Plan

Figures = dict[str, str]


@dataclass(frozen=True)
class Row:
    label: str
    values: list[str]

    @property
    def cells(self) -> list[tuple[str, bool]]:
        """Each value, and whether it differs from the first plan's."""
        return [(value, value != self.values[0]) for value in self.values]


def comparison_of(plans: list[Plan]) -> dict[str, list[Row]]:
    """Rows by heading. One that is empty for every plan is left out."""
    answered = [(plan, plan.result) for plan in plans if plan.result]

    def rows(figures_of: Callable[[Plan, Result], Figures], empty: str) -> list[Row]:
        columns = [figures_of(plan, result) for plan, result in answered]
        labels = [label for label in columns[0] if any(column[label] for column in columns)]
        return [Row(label, [column[label] or empty for column in columns]) for label in labels]

    return {
        "Supposed": rows(_supposed, "As today"),
        "Answer": rows(_answer, "None with a price"),
        "Risk afterwards": rows(_risk, UNKNOWN),
        "Failures afterwards": rows(lambda _, result: _failures(result.resilience_after), "None"),
        "Room on today's nodes": rows(_room, "None"),
    }


def _supposed(plan: Plan, _: Result) -> Figures:
    return {"Environment": str(plan.environment or "All environments"), **suppositions_of(plan)}


def _answer(plan: Plan, result: Result) -> Figures:
    unplaced = sum(each.count for each in result.unplaced)
    priced = [each for each in result.shapes if each.node_count is not None and each.monthly_cost is not None]
    cheapest = [
        f"{each.node_count:,} of {each.shape.name}, {money(each.monthly_cost, plan.currency)}" for each in priced
    ]
    return {
        "Fits on today's nodes": "Yes" if result.fits else f"No: {counted(unplaced, 'allocation')} left over",
        "Nodes today": f"{len(result.before.nodes):,}",
        "Nodes after": f"{len(result.after.nodes):,}",
        "Cost a month today": money(result.before.monthly_cost, plan.currency),
        "Cost a month after": money(result.after.monthly_cost, plan.currency),
        "Moves": f"{len(result.draining.moves) + result.draining.moves_left_out:,}",
        "Cheapest shape": next(iter(cheapest), ""),
        "Caveats": f"{len(result.caveats):,}",
    }


def _risk(_: Plan, result: Result) -> Figures:
    return {label: value for label, _, value in risk_rows(result.after.risk)}


def _failures(resilience: Resilience) -> Figures:
    return {
        "Nodes that cannot be lost": f"{len(resilience.nodes) + resilience.nodes_left_out:,}",
        "Datacenters that cannot be lost": f"{sum(bool(loss.unplaced) for loss in resilience.datacenters):,}",
        "Services all in one place": f"{len(resilience.concentrated) + resilience.concentrated_left_out:,}",
    }


def _room(_: Plan, result: Result) -> Figures:
    room = result.headroom
    return {"Free": size(room.free), "Stranded": size(room.stranded), "Largest ask": size(room.largest_by_memory)}
