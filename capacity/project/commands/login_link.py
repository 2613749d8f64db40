"""Print a link that signs its holder in once, within an hour.

trimtab login-link
trimtab login-link --name ada
"""

import argparse

from capacity.errors import UserError
from capacity.project.bootstrap import start_django


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--name", help="whose link (default: the first admin's)")


def run(arguments: argparse.Namespace) -> None:
    start_django()
    from capacity.accounts import audit, links, people

    user = people.find_user(arguments.name) if arguments.name else people.first_admin()
    if not user:
        raise UserError(f"there is no account named {arguments.name!r}. Add one with `trimtab user create`.")
    print(links.create_link(audit.COMMAND_LINE, user))
