"""Print a new token and nothing else. It acts as the account NAME, which is made if it is new.

    trimtab token create --role agent --name nodes
    trimtab token create --role requester --name deploy-bot

Tokens are listed and revoked in the dashboard.
"""

import argparse

from capacity.project.bootstrap import start_django
from capacity.project.commands.user import ROLES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["create"])
    parser.add_argument("--role", choices=[*ROLES, "agent"], required=True)
    parser.add_argument("--name", required=True, help="the account that it acts as")


def run(arguments: argparse.Namespace) -> None:
    start_django()
    from capacity.accounts import audit, people, tokens

    owner = people.find_user(arguments.name) or people.create_user(audit.COMMAND_LINE, arguments.name, arguments.role)
    print(tokens.create_token(audit.COMMAND_LINE, owner, arguments.role))
