"""Run the dashboard, its broker and workers, and an agent that observes this machine. Ctrl-C stops them all.

    trimtab up
    TRIMTAB_PUBLIC_URL=https://trimtab.example.com trimtab up --port 8080

Data is kept in TRIMTAB_DATA_DIR (default: ~/.local/share/trimtab). docs/settings.md lists the other settings.
"""

import argparse

from capacity.project.supervisor.address import Address, add_address_arguments
from capacity.project.supervisor.child import Program
from capacity.project.supervisor.serve import serve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_address_arguments(parser)
    parser.add_argument("--no-agent", action="store_true", help="do not measure this machine")


def run(arguments: argparse.Namespace) -> None:
    serve(Address.from_arguments(arguments), companion=None if arguments.no_agent else _local_agent)


def _local_agent(url: str) -> Program:
    from capacity.project.supervisor.local_agent import local_agent

    return local_agent(url)
