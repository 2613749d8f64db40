"""Add a person, and print a one-time link with which they sign in and choose a password.

trimtab user create --name ada --role approver
trimtab user create --name ada --role approver --password-stdin < password.txt
"""

import argparse
import sys

from capacity.project.bootstrap import start_django

ROLES = ["viewer", "requester", "approver", "admin"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["create"])
    parser.add_argument("--name", required=True)
    parser.add_argument("--role", choices=ROLES, default="viewer", help="default: viewer")
    parser.add_argument("--password-stdin", action="store_true", help="read a password from standard input")


def run(arguments: argparse.Namespace) -> None:
    start_django()
    from capacity.accounts import audit, links, people

    password = sys.stdin.readline().rstrip("\r\n") if arguments.password_stdin else None
    user = people.create_user(audit.COMMAND_LINE, arguments.name, arguments.role, password)
    print(links.create_link(audit.COMMAND_LINE, user))
