"""What all of these commands share: their options, a question before acting, waiting, and exit codes."""

import argparse
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

from capacity.errors import UserError
from enforcement.cli import showing
from enforcement.cli.remote import Json, Server, UnreachableError

POLL_SECONDS = 1
MOVING = ("pending", "approved", "applying")


class Exit(IntEnum):
    OK = 0
    REFUSED = 1
    PARTLY = 3  # 2 is argparse's
    NOT_IN_FORCE = 4
    TIMED_OUT = 5
    UNREACHABLE = 6


Command = Callable[[Server, argparse.Namespace], Exit]


def add_common(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False  # or --token would be taken for --token-file
    add = parser.add_argument_group("connection and output").add_argument
    add("--server", metavar="URL", help="default: TRIMTAB_SERVER")
    add("--token-file", type=Path, metavar="FILE", help="read your API token from here, not from TRIMTAB_TOKEN")
    add("--ca-file", type=Path, metavar="FILE", help="trust these certificates in place of the system's")
    add("--allow-plain-http", action="store_true", help="send the token over http:// beyond this machine")
    add("--format", choices=["table", "json"], default="table")


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def run_command(command: Command, arguments: argparse.Namespace) -> None:
    run_exiting(lambda: command(Server(arguments), arguments))


def run_exiting(work: Callable[[], Exit]) -> None:
    try:
        code = work()
    except UserError as error:
        showing.tell(f"trimtab: {error}")
        code = Exit.UNREACHABLE if isinstance(error, UnreachableError) else Exit.REFUSED
    if code:
        sys.exit(int(code))


def confirm(arguments: argparse.Namespace, preview: list[str], question: str) -> None:
    if arguments.yes:
        return
    showing.tell(*preview)
    if not sys.stdin.isatty():
        raise UserError("Nothing was done. With no terminal to ask at, pass --yes.")
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise UserError("Nothing was done.")


def waited(server: Server, ids: list[int], seconds: int, wanted: tuple[str, ...]) -> tuple[list[Json], Exit]:
    """Until each has come to rest. It does not sit out the watch, and rides out a restart of the server."""
    deadline, latest = time.monotonic() + seconds, dict[int, Json]()
    while (moving := [pk for pk in ids if _is_moving(latest.get(pk))]) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS if latest else POLL_SECONDS / 5)
        for pk in moving:
            with suppress(UnreachableError):
                change = server.get(f"changes/{pk}/")
                if pk not in latest or showing.status(change) != showing.status(latest[pk]):
                    showing.tell(f"Change {pk}: {showing.status(change)}")
                latest[pk] = change
    changes = list(latest.values())
    if moving:
        showing.tell(f"trimtab: Gave up waiting after {seconds} s. The server goes on with it.")
        return changes, Exit.TIMED_OUT
    return changes, Exit.OK if all(change["state"] in wanted for change in changes) else Exit.NOT_IN_FORCE


def _is_moving(change: Json | None) -> bool:
    return not change or change["state"] in MOVING or change["is_rolling_back"]
