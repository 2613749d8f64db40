"""Stop all rollouts until `trimtab unfreeze`. Rollbacks and undo go on.

trimtab freeze --reason "Incident 412"
"""

import argparse
from functools import partial

from enforcement.cli import showing
from enforcement.cli.remote import Server
from enforcement.cli.running import Exit, add_common, run_command


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reason", required=True, metavar="WHY", help="every page shows it")
    parser.set_defaults(frozen=True)
    add_common(parser)


def switch(server: Server, arguments: argparse.Namespace) -> Exit:
    brakes = server.call("PATCH", "rollouts/", {"frozen": arguments.frozen, "freeze_reason": arguments.reason})
    state = f"Rollouts are frozen. {brakes['freeze_reason']}" if brakes["frozen"] else "Rollouts are not frozen."
    showing.answer(arguments, brakes, [state])
    return Exit.OK


run = partial(run_command, switch)
