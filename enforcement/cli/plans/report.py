"""A plan as lines of text. `--format json` has all of it."""

import math
from collections.abc import Iterator, Sequence

from capacity.units import format_bytes, format_cores
from enforcement.cli.remote import Json
from enforcement.cli.showing import table

MOST_ROWS = 10


def side_by_side(plans: Sequence[Json]) -> list[str]:
    headings = ["Plan", "Name", "Environment", "Fits", "Nodes today", "Nodes after", "Cost today", "Cost after"]
    return table([headings, *map(_headline, plans)]) if plans else ["No plan has been saved yet."]


def lines_of(plan: Json) -> list[str]:
    title = f"Plan {plan['id']}: {plan['name']} ({plan['environment'] or 'the whole fleet'})"
    if not (result := plan["result"]):
        return [title, f"It is still {plan['state']}. See it later with --show {plan['id']}."]
    draining = result["draining"]
    sections = {
        "Does not fit": map(_unplaced, result["unplaced"]),
        "Today and after": table(_layouts(plan, result)),
        f"Nodes to drain, with {len(draining['moves']) + draining['moves_left_out']} moves": draining["nodes"],
        "Other shapes": (_shape(plan, each) for each in result["shapes"]),
        "Room on today's nodes": _headroom(result["headroom"]),
        "Losses on today's nodes": _losses(result["resilience"]),
        "Losses afterwards": _losses(result["resilience_after"])
        if draining["nodes"] or draining["nodes_to_add"]
        else [],
        "Placed afresh": map(_scheduling, result["scheduling"]),
        f"Balance by {result['balance']['attribute']}": _balance(result["balance"]),
        "Forecast": (each["summary"] for each in result["forecasts"]),
    }
    lines = [title, "", result["summary"]]
    for heading, rows in sections.items():
        lines += _section(heading, list(rows), MOST_ROWS)
    return lines + _section("Caveats", result["caveats"], len(result["caveats"]))


def _section(heading: str, rows: list[str], most: int) -> list[str]:
    more = [f"and {len(rows) - most} more"] if len(rows) > most else []
    return ["", heading, *(f"  {row}" for row in [*rows[:most], *more])] if rows else []


def _headline(plan: Json) -> list[str]:
    names = [str(plan["id"]), plan["name"], plan["environment"] or "all"]
    if plan["state"] != "done":
        return [*names, plan["state"]]
    counts = [str(plan[f"nodes_{when}"]) for when in ("before", "after")]
    costs = [_money(plan, plan[f"monthly_cost_{when}"]) for when in ("before", "after")]
    return [*names, "yes" if plan["fits"] else "no", *counts, *costs]


def _layouts(plan: Json, result: Json) -> list[list[str]]:
    def column(title: str, layout: Json) -> list[str]:
        risks = 3 * ["unknown"]
        if (risk := layout["risk"]) and risk["measured_share"]:
            minutes = (risk["memory_overflow_minutes"], risk["cpu_contention_minutes"])
            risks = [
                *(f"{math.ceil(each):,} min in {risk['days']:.3g} days" for each in minutes),
                str(len(risk["storm_overflow_nodes"])),
            ]
        return [title, str(len(layout["nodes"])), _money(plan, layout["monthly_cost"]), *risks]

    labels = ["", "Nodes", "Monthly cost", "Memory overflow", "CPU contention", "Nodes that a restart storm overflows"]
    return [
        list(row)
        for row in zip(labels, column("Today", result["before"]), column("After", result["after"]), strict=True)
    ]


def _money(plan: Json, amount: float | None) -> str:
    return "no price" if amount is None else f"{amount:,.2f}".removesuffix(".00") + f" {plan['currency']}"


def _amount(amount: Json) -> str:
    return f"{format_cores(amount['cpu_cores'])} cores and {format_bytes(amount['memory_bytes'])}"


def _unplaced(unplaced: Json) -> str:
    return f"{unplaced['count']} of {unplaced['group']}: {unplaced['reason']}"


def _shape(plan: Json, outcome: Json) -> str:
    if outcome["node_count"] is None:
        return f"{outcome['shape']['name']}: no room for {', '.join(each['group'] for each in outcome['unplaced'][:3])}"
    return f"{outcome['shape']['name']}: {outcome['node_count']} nodes, {_money(plan, outcome['monthly_cost'])}"


def _headroom(headroom: Json) -> Iterator[str]:
    yield f"Free: {_amount(headroom['free'])}. Stranded: {_amount(headroom['stranded'])}."
    largest = dict.fromkeys(_amount(headroom[name]) for name in ("largest_by_memory", "largest_by_cpu"))
    yield f"The largest ask that fits: {', or '.join(largest)}."


def _losses(resilience: Json) -> Iterator[str]:
    for level in ("datacenters", "nodes"):
        fatal = [loss for loss in resilience[level] if loss["unplaced"]]
        for loss in fatal[:3]:
            count = sum(each["count"] for each in loss["unplaced"])
            yield f"Losing {loss['name']} leaves {count} of its {loss['allocations']} allocations with no place."
        if more := len(fatal[3:]) + resilience.get(f"{level}_left_out", 0):
            yield f"So do {more} more {level}."
        elif not fatal:
            yield f"Any one of the {level} can be lost."
    for each in resilience["concentrated"]:
        yield f"All {each['count']} of {each['group']} are in one {each['level']}, {each['place']}."


def _scheduling(scheduling: Json) -> str:
    def span(name: str) -> str:
        return " to ".join(dict.fromkeys(f"{scheduling[name][end]:.0f}" for end in ("least", "most")))

    lost = f"the worst node holds {span('allocations_lost')} allocations and all of {span('services_lost')} services"
    has_left = scheduling["allocations_unplaced"]["most"]
    left = f", and no place for {span('allocations_unplaced')} allocations" if has_left else ""
    return f"{scheduling['algorithm']}: {span('nodes_used')} nodes{left}; {lost}."


def _balance(balance: Json) -> Iterator[str]:
    for share in balance["shares"]:
        yield f"{share['value']}: {share['actual_percent']:.0f}%, for a target of {share['target_percent']:.0f}%"
    if balance["moves"]:
        yield f"{len(balance['moves'])} moves come closer."
    yield from (f"{idle['name']} is idle. {idle['reason']}" for idle in balance["idle"])
