"""A plan's figures in words, the same on its page and beside other plans."""

import math
from collections.abc import Callable
from typing import TypeGuard

from django.template.defaultfilters import pluralize

from capacity.packing.results import Amount, Range, Result, Risk
from capacity.packing.scenario import NewJob, Shape
from capacity.planning.models import Plan, State
from capacity.units import format_bytes, format_cores

UNKNOWN = "Not known"
ALGORITHMS = {"binpack": "Bin packing", "spread": "Spreading"}


def is_open(plan: Plan) -> bool:
    return plan.state in (State.WAITING, State.RUNNING)


def is_measured(risk: Risk | None) -> TypeGuard[Risk]:
    return risk is not None and risk.days > 0 and risk.measured_share > 0


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{pluralize(count)}"


def headline(result: Result) -> str:
    draining = result.draining
    if result.fits:
        return f"It fits, and {counted(len(draining.nodes), 'node')} can go" if draining.nodes else "It fits"
    if draining.nodes_to_add and not result.after.unplaced:
        return f"It does not fit, and needs {counted(draining.nodes_to_add, 'more node')}"
    return "It does not fit"


def drawback(result: Result, spares_asked: int) -> str:
    """What keeps a plan that fits from being good news."""
    if not result.fits:
        return ""
    if result.after.risk and result.after.risk.memory_overflow_minutes:
        return "nodes would run out of memory"
    if (held := result.draining.spare_nodes) < spares_asked:
        return f"only {counted(held, 'node')} can fail" if held else "there is no node to spare"
    return ""


def number_of_money(amount: float) -> str:
    return f"{amount:,.0f}" if abs(amount) >= 1000 or amount == round(amount) else f"{amount:,.2f}"


def money(amount: float | None, currency: str) -> str:
    return "No price" if amount is None else f"{number_of_money(amount)} {currency}"


def size(amount: Amount | Shape | NewJob) -> str:
    cores = amount.cpu_cores if isinstance(amount, Shape) else format_cores(amount.cpu_cores)
    return f"{format_bytes(amount.memory_bytes)} and {cores} cores"


def span(runs: Range) -> str:
    return f"{runs.least:,.0f}" if runs.least == runs.most else f"{runs.least:,.0f} to {runs.most:,.0f}"


def minutes(count: float) -> str:
    """Rounded up, so that a short overflow is not none."""
    return f"{math.ceil(count):,} min" if count else "None"


def _storm(risk: Risk) -> str:
    count = len(risk.storm_overflow_nodes)
    return f"{counted(count, 'node')} would overflow" if count else "No node overflows"


# Each with its label and what it means.
RISKS: dict[str, tuple[str, str, Callable[[Risk], str]]] = {
    "overflow": (
        "Memory overflow",
        "Use above what a node has, added over the nodes. Tasks get killed.",
        lambda risk: minutes(risk.memory_overflow_minutes),
    ),
    "contention": (
        "CPU contention",
        "Use above a node's cores, added over the nodes. Tasks slow down.",
        lambda risk: minutes(risk.cpu_contention_minutes),
    ),
    "storm": ("Restart storm", "All of a node's tasks start at once.", _storm),
    "measured": (
        "Measured",
        "Of the asked memory. The rest is taken to use all that it asks.",
        lambda risk: f"{math.floor(round(risk.measured_share * 100, 6))}%, over {risk.days:.3g} days",
    ),
}


def risk_of(risk: Risk | None, kind: str) -> str:
    return RISKS[kind][2](risk) if is_measured(risk) else UNKNOWN


def risk_rows(*risks: Risk | None) -> list[tuple[str, ...]]:
    return [(label, meaning, *(risk_of(risk, kind) for risk in risks)) for kind, (label, meaning, _) in RISKS.items()]


def suppositions_of(plan: Plan) -> dict[str, str]:
    """By label. What is left as it is today is empty."""
    scenario = plan.scenario
    return {
        "Asks": "As recommended" if scenario.recommendations else "",
        "Growth": f"{scenario.growth_percent:g}%" if scenario.growth_percent else "",
        "Memory factor": f"x{scenario.memory_factor:g}" if scenario.memory_factor else "",
        "CPU factor": f"x{scenario.cpu_factor:g}" if scenario.cpu_factor else "",
        "New job": _job(scenario.new_job) if scenario.new_job else "",
        "Shapes": "; ".join(shape.name for shape in scenario.shapes),
        "Algorithm": ALGORITHMS.get(scenario.algorithm or "", ""),
        "Spare nodes": str(scenario.spare_nodes),
    }


def _job(job: NewJob) -> str:
    if job.spec:
        return f"{job.name}, from its JSON"
    return f"{job.name}, {counted(job.count, 'allocation')} of {size(job)}"
