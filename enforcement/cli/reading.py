"""The commands that only look."""

import argparse

from capacity.errors import UserError
from enforcement.cli import showing
from enforcement.cli.remote import Json, Server
from enforcement.cli.running import Exit


def list_queue(server: Server, arguments: argparse.Namespace) -> Exit:
    filters = {name: getattr(arguments, name) for name in ("search", "environment", "show")}
    entries, count = server.rows("queue/", arguments.limit, **filters)
    rows = [row for entry in entries for row in _queue_rows(entry)]
    headings = ["Change", "Workload", "Environment", *showing.LINE_HEADINGS, "Notes"]
    lines = [*showing.table([headings, *rows]), *_more(entries, count)] if entries else ["Nothing to decide."]
    showing.answer(arguments, entries, lines)
    return Exit.OK


def list_changes(server: Server, arguments: argparse.Namespace) -> Exit:
    workload = arguments.workload and str(server.workload_id(arguments.workload, arguments.environment))
    changes, count = server.rows("changes/", arguments.limit, state=arguments.state, workload=workload)
    rows = [row for change in changes for row in _change_rows(change)]
    headings = ["Change", "Workload", "Route", "State", *showing.LINE_HEADINGS]
    lines = [*showing.table([headings, *rows]), *_more(changes, count)] if changes else ["No changes."]
    showing.answer(arguments, changes, lines)
    return Exit.OK


def show(server: Server, arguments: argparse.Namespace) -> Exit:
    change = server.get(f"changes/{arguments.change.change}/")
    showing.answer(arguments, change, showing.change_in_full(change))
    return Exit.OK


def patch(server: Server, arguments: argparse.Namespace) -> Exit:
    change = server.get(f"changes/{arguments.change.change}/")
    if not change["patch"]:
        raise UserError(f"Change {change['id']} takes the live route, which touches no job file.")
    showing.answer(arguments, {"patch": change["patch"]}, change["patch"].removesuffix("\n").split("\n"))
    return Exit.OK


def _queue_rows(entry: Json) -> list[list[str]]:
    name = showing.reference(**entry["item"]) if entry["change"] else "advice"
    effect = [showing.RESTARTS[entry["disruption"]["code"]], *["frees capacity"] * entry["frees_capacity"]]
    notes = [
        *(risk.replace("_", " ") for risk in entry["risks"]),
        *([entry["why_empty"]] if entry["why_empty"] else effect),
    ]
    return showing.rows_of([name, entry["workload_name"], entry["environment"]], entry["lines"], [", ".join(notes)])


def _change_rows(change: Json) -> list[list[str]]:
    state = "rolling back" if change["is_rolling_back"] else change["state"].replace("_", " ")
    name = showing.reference(change["id"], change["revision"])
    return showing.rows_of([name, change["workload_name"], change["route"], state], change["lines"], [])


def _more(shown: list[Json], count: int) -> list[str]:
    return [f"{len(shown):,} of {count:,} are shown. Raise --limit for more."] * (count > len(shown))
