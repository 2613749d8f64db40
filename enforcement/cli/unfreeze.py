"""Let rollouts go on after `trimtab freeze`.

trimtab unfreeze
"""

import argparse

from enforcement.cli import freeze
from enforcement.cli.running import add_common


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(frozen=False, reason="")
    add_common(parser)


run = freeze.run
