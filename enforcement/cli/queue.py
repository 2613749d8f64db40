"""List pending changes and advice that nobody has asked for: risk first, and then savings.

    export TRIMTAB_SERVER=https://trimtab.example.com TRIMTAB_TOKEN=...
    trimtab queue --environment qa
    trimtab queue --show risks --format json

Act on an entry with `trimtab change`.
"""

import argparse
from functools import partial

from enforcement.cli.reading import list_queue
from enforcement.cli.running import add_common, positive, run_command


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--show", choices=["changes", "advice", "risks"])
    parser.add_argument("--environment", metavar="NAME")
    parser.add_argument("--search", metavar="TEXT", help="in the workload's name")
    parser.add_argument("--limit", type=positive, default=50, metavar="N", help="default: %(default)s")
    add_common(parser)


run = partial(run_command, list_queue)
