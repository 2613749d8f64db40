"""The API's answers as plain lines. All that is printed passes through here, where escapes are made harmless."""

import argparse
import json
import sys
from collections.abc import Sequence
from itertools import zip_longest

from capacity.usage.output.text import printable
from enforcement.cli.remote import Json

LINE_HEADINGS = ["Per instance", "Current", "Proposed", "Difference", "In total"]
RESTARTS = {"none": "no restart", "next_run": "next run", "rolling": "rolling restart", "downtime": "DOWNTIME"}


def answer(arguments: argparse.Namespace, data: object, lines: Sequence[str]) -> None:
    print(json.dumps(data, indent=2) if arguments.format == "json" else "\n".join(map(printable, lines)))


def tell(*lines: str) -> None:
    """Beside the answer, so that JSON stays whole."""
    print(*map(printable, lines), sep="\n", file=sys.stderr)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def cells(line: Json) -> list[str]:
    words = line["words"]
    proposed = f"{words['proposed']} ({words['in_mhz']})" if words["in_mhz"] else words["proposed"]
    difference = f"{words['difference']} {words['percent']}".strip()
    return [line["title"], words["current"], proposed, difference, words["total_difference"]]


def rows_of(before: list[str], lines: list[Json], after: list[str]) -> list[list[str]]:
    """One for each number, with the other cells on the first."""
    first, *others = [cells(line) for line in lines] or [[""] * len(LINE_HEADINGS)]
    return [[*before, *first, *after], *([""] * len(before) + each for each in others)]


def reference(change: int, revision: int) -> str:
    return f"{change}@{revision}" if revision > 1 else str(change)


def status(change: Json) -> str:
    if change["is_rolling_back"]:
        return f"rolling back. {change['rollback_reason']}"
    return f"{change['state'].replace('_', ' ')}. {change['reason']}".strip()


def effect(proposal: Json) -> list[str]:
    frees = " It frees scheduler capacity." * proposal.get("frees_capacity", False)
    numbers = table([LINE_HEADINGS, *map(cells, proposal["lines"])])
    return [*numbers, proposal["disruption"]["message"] + frees, *map(concern, proposal.get("concerns", []))]


def concern(found: Json) -> str:
    return (
        f"{'Overridden' if found['overridden'] else 'Blocks it' if found['blocks'] else 'Warning'}: {found['message']}"
    )


def change_in_full(change: Json) -> list[str]:
    approvals = f"{len(change['approvers'])} of {change['approvers_needed']} {', '.join(change['approvers'])}"
    facts = {
        "Requested by": change["requester"] or "Trimtab",
        "Author": change["author"] or "Trimtab",
        "Approvals": approvals if change["approvers"] or change["state"] == "pending" else "",
        "Note": change["note"],
        "Override": change["override"],
        "Watch ends": change["state"] == "watching" and change["watched_until"],
        "Drift": change["drift"],
    }
    steps = [[each["node"], "undo" * each["is_undo"], each["state"], each["reason"]] for each in change["steps"]]
    name = reference(change["id"], change["revision"])
    return [
        f"Change {name} to {change['workload_name']}, by the {change['route']} route: {status(change)}",
        *effect(change),
        *table([[f"{label}:", value] for label, value in facts.items() if value]),
        *table(steps),
    ]


def results(found: list[Json], *, in_full: bool) -> list[str]:
    lines = []
    for result in found:
        entry = result["entry"]
        change = f" (change {entry['change']})" if entry and entry["change"] else ""
        name = f"{entry['workload_name']} in {entry['environment']}{change}: " if entry else ""
        lines.append(f"{name}{'' if result['ok'] else 'Left out. '}{result['message']}")
        if in_full and result["ok"] and entry["lines"]:
            lines += [f"    {line}" for line in effect(entry | {"concerns": result["concerns"]})]
    return lines
