"""A result in two or three sentences."""

from capacity.packing.results import Layout, Result, Risk
from capacity.packing.wording import counted
from capacity.units import MINUTE, format_duration

MATERIAL_CONTENTION = 0.01  # of the nodes' minutes


def summary(result: Result, spares_asked: int) -> str:
    sentences = [_verdict(result), _outlook(result, spares_asked), _risk(result)]
    return " ".join(filter(None, sentences))


def _verdict(result: Result) -> str:
    today = f"today's {_nodes_and_cost(result.before)}"
    if result.fits:
        return f"Everything fits on {today}."
    worst, count = result.unplaced[0], sum(each.count for each in result.unplaced)
    which = f"of {worst.group}" if len(result.unplaced) == 1 else f"(most of all of {worst.group})"
    reason = worst.reason.split(" If preemption")[0]
    return f"On {today} there is no place for {counted(count, 'allocation')} {which}: {_inline(reason)}"


def _outlook(result: Result, spares_asked: int) -> str:
    draining, after = result.draining, _nodes_and_cost(result.after)
    hopeless = sum(each.count for each in result.after.unplaced)
    if draining.nodes_to_add:
        rest = f"all but {hopeless:,}" if hopeless else "them"
        text = f"Adding {counted(draining.nodes_to_add, 'node')} places {rest} and makes {after}"
    elif draining.nodes:
        moves = counted(len(draining.moves) + draining.moves_left_out, "move")
        text = f"{counted(len(draining.nodes), 'node')} can be drained with {moves}, which leaves {after}"
    elif hopeless:
        return "More nodes like today's would not help."
    else:
        text = "No node can be drained"
    return f"{text}{_spares(result, spares_asked)}{_cheapest_shape(result)}."


def _spares(result: Result, asked: int) -> str:
    held, fragile = result.draining.spare_nodes, result.resilience_after.nodes
    if not asked:
        return ", with no spare kept"
    if not held:
        return ", and losing a node could leave allocations with no place"
    but = " (but for tasks that only one node suits)" if fragile else ""
    nodes = "one node" if held == 1 else counted(held, "node")
    return f", with room to lose {'any' if held == asked else 'only'} {nodes}{but}"


def _cheapest_shape(result: Result) -> str:
    if not result.shapes:
        return ""
    best = result.shapes[0]
    if best.node_count is None:
        return "; none of the other shapes holds everything"
    return f"; on the shape {best.shape.name} it takes {counted(best.node_count, 'node')}{_cost(best.monthly_cost)}"


def _risk(result: Result) -> str:
    before, after = result.before.risk, result.after.risk
    if after is None:
        return "No use is recorded, so the risk is unknown."
    found = _risks(before, after)
    if not found:
        return ""
    return f"In a replay of {format_duration(after.days * 24 * 60 * MINUTE)} of recorded use, {' and '.join(found)}."


def _risks(before: Risk | None, after: Risk) -> list[str]:
    found = []
    if after.memory_overflow_minutes:
        today = f" ({_minutes(before.memory_overflow_minutes)} today)" if before else ""
        found.append(f"nodes run out of memory for {_minutes(after.memory_overflow_minutes)} in all{today}")
    if after.contention_node_minute_share >= MATERIAL_CONTENTION:
        today = f" ({before.contention_node_minute_share:.0%} today)" if before else ""
        found.append(f"nodes are short of CPU {after.contention_node_minute_share:.0%} of the time{today}")
    if len(after.storm_overflow_nodes) > len(before.storm_overflow_nodes if before else ()):
        nodes = counted(len(after.storm_overflow_nodes), "node")
        found.append(f"{nodes} would run out of memory if all tasks started at once")
    return found


def _minutes(minutes: float) -> str:
    return counted(max(round(minutes), int(minutes > 0)), "minute")


def _nodes_and_cost(layout: Layout) -> str:
    return f"{counted(len(layout.nodes), 'node')}{_cost(layout.monthly_cost)}"


def _cost(monthly: float | None) -> str:
    return "" if monthly is None else f" ({monthly:,.{0 if monthly >= 100 or monthly % 1 == 0 else 2}f} a month)"


def _inline(sentences: str) -> str:
    text = sentences.replace(". It asks", ", and it asks")
    return text[0].lower() + text[1:]
