"""The `trimtab` command. A subcommand's module is imported only when it runs, so the agent never loads Django."""

import argparse
import sys
from importlib import import_module

from capacity.errors import UserError

# Each module has `add_arguments(parser)` and `run(arguments)`.
COMMANDS = {
    "up": ("capacity.project.commands.up", "run the dashboard, its workers and a local agent"),
    "demo": ("enforcement.demo.command", "run the same on a simulated fleet"),
    "agent": ("enforcement.agent.command", "measure this machine's tasks and report to a server"),
    "recommend": ("capacity.project.commands.recommend", "advise from a usage file, with no server"),
    "import": ("capacity.project.commands.import_", "add a usage file or Prometheus's data to the server's history"),
    "plan": ("enforcement.cli.plan", "work out how many nodes are needed, and what survives a failure"),
    "queue": ("enforcement.cli.queue", "list what awaits a decision on a server"),
    "change": ("enforcement.cli.change", "request, approve, reject or undo changes"),
    "freeze": ("enforcement.cli.freeze", "stop all rollouts"),
    "unfreeze": ("enforcement.cli.unfreeze", "let rollouts go on"),
    "user": ("capacity.project.commands.user", "add a person"),
    "login-link": ("capacity.project.commands.login_link", "print a one-time sign-in link"),
    "token": ("capacity.project.commands.token", "create an API or agent token"),
}


def main(argv: list[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="trimtab", description="Right-sizing and capacity planning.")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (module_name, summary) in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter)
        if argv[:1] == [name]:
            module = import_module(module_name)
            subparser.description = module.__doc__
            subparser.set_defaults(run=module.run)
            module.add_arguments(subparser)
    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
    except UserError as error:
        sys.exit(f"trimtab: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
