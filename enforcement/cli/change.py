"""Request, decide and undo changes on a server.

    export TRIMTAB_SERVER=https://trimtab.example.com TRIMTAB_TOKEN=...
    trimtab change request apps/web --memory-limit 512MiB
    trimtab change request apps/web apps/api --only memory --approve
    trimtab change approve 7 --wait
    trimtab change undo 7

Exit codes: 0 done, 1 refused, 2 bad usage, 3 part of a selection was left out, 4 --wait saw it end
another way, 5 --wait timed out, 6 the server is out of reach.
"""

import argparse

from enforcement.cli import acting, reading
from enforcement.cli.numbers import add_numbers
from enforcement.cli.running import Command, add_common, positive, run_command

ACTIONS: dict[str, tuple[Command, str, str]] = {
    "list": (reading.list_changes, "list changes, newest first", "--state pending --state applying"),
    "show": (reading.show, "show one in full", "7"),
    "request": (acting.request, "ask for numbers, or with none, for the advice", "apps/web --memory-limit 512MiB"),
    "edit": (acting.edit, "alter its numbers, which voids its approvals", "7 --memory-limit 640MiB"),
    "approve": (acting.approve, "approve; an edited change is named with its revision", "7 8@2 --wait"),
    "reject": (acting.reject, "reject, or withdraw your own", "7 8 --reason 'Not before the sale'"),
    "dismiss": (acting.dismiss, "keep advice out of the queue for a time", "apps/web --reason 'Rewrite due' --days 60"),
    "undo": (acting.undo, "put back the old numbers", "7 --preview"),
    "patch": (reading.patch, "print the edit for the job file in git", "7"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subparsers = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    for name, (command, summary, example) in ACTIONS.items():
        description = f"{summary[0].upper()}{summary[1:]}.\n\n    trimtab change {name} {example}"
        action = subparsers.add_parser(
            name, help=summary, description=description, formatter_class=parser.formatter_class
        )
        action.set_defaults(command=command)
        _add_subjects(action, name)
        _add_options(action, name)
        add_common(action)


def run(arguments: argparse.Namespace) -> None:
    run_command(arguments.command, arguments)


def _add_subjects(parser: argparse.ArgumentParser, name: str) -> None:
    add = parser.add_argument
    if name in ("request", "dismiss"):
        add("workloads", nargs="+", metavar="WORKLOAD", help="a name or an id")
    elif name in ("approve", "reject"):
        add("changes", nargs="+", type=acting.reference, metavar="ID[@REVISION]")
    elif name == "list":
        add("--workload", help="a name or an id")
        add("--state", action="append")
        add("--limit", type=positive, default=50, metavar="N", help="default: %(default)s")
    else:
        add("change", type=acting.reference, metavar="ID")
    if name in ("request", "dismiss", "list"):
        add("--environment", metavar="NAME", help="where a workload's name exists in several")


def _add_options(parser: argparse.ArgumentParser, name: str) -> None:
    add = parser.add_argument
    if name == "request":
        add("--route", choices=["job", "live"], help="default: job for a Nomad task, else live")
        add("--approve", action="store_true", help="approve it too, where you may")
        add("--note", help="for the approver")
    if name in ("request", "edit"):
        add("--only", choices=["cpu", "memory"], help="leave the other as it is")
        add_numbers(parser)
    if name in ("reject", "dismiss", "undo"):
        add("--reason", required=name != "undo", default="", metavar="WHY")
    if name == "dismiss":
        add("--days", type=positive, metavar="N", help="default: 30")
    if name in ("request", "approve"):
        add("--yes", "-y", action="store_true", help="do not ask first")
    if name in ("request", "approve", "undo"):
        add("--preview", action="store_true", help="show what would happen, and do nothing")
        add("--wait", action="store_true", help="until it has taken effect or ended")
        add("--timeout", type=positive, default=900, metavar="SECONDS", help="of --wait (default: %(default)s)")
