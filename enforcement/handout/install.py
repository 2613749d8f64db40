"""Install this file as a systemd service that runs with these options. The agent token is read from standard input.

Run it again to upgrade the agent or to give it other options.
"""

import argparse
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from capacity.errors import UserError
from enforcement.agent import command, state, wire
from enforcement.agent.client import TIMEOUT_SECONDS, Client
from enforcement.agent.discovery import parse_glob
from enforcement.handout import unit

# An agent that cannot start has exited by then.
_SETTLING_SECONDS = 3

add_arguments = command.add_arguments


def run(arguments: argparse.Namespace) -> None:
    client = Client(arguments.server, arguments.ca_file, arguments.allow_plain_http)
    _check(arguments)
    token = sys.stdin.read().strip()
    if not wire.is_secret(token):
        raise UserError("Standard input must hold the agent token and nothing else.")
    _write(unit.PROGRAM, Path(sys.argv[0]).read_bytes())
    _write(unit.TOKEN_FILE, token.encode())
    _write(unit.UNIT_FILE, unit.text(sys.executable, sys.argv[2:]).encode())
    unit.UNIT_FILE.chmod(0o644)
    _systemctl("enable", "--no-reload", unit.NAME)
    _systemctl("daemon-reload")
    _systemctl("restart", unit.NAME)
    os.environ.pop("TRIMTAB_DATA_DIR", None)  # the service does not have it
    _wait_until_enrolled(client, arguments.state_dir or state.default_folder())
    mode = "It applies approved changes" if arguments.enforce else "It only observes"
    print(f"{unit.NAME} is running and enrolled with {client.url}. {mode}.")


def _check(arguments: argparse.Namespace) -> None:
    if os.geteuid() != 0:
        raise UserError("Installing needs root.")
    if not Path("/run/systemd/system").is_dir():
        raise UserError("This machine does not run systemd. Use the Nomad job, or start the agent yourself.")
    for pattern in arguments.cgroups:
        parse_glob(pattern)
    for path in vars(arguments).values():
        if isinstance(path, Path) and not path.is_absolute():
            raise UserError(f"A service needs the whole path in place of {path}.")


def _write(path: Path, content: bytes) -> None:
    """For root's eyes only."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        state.write_durably(path, content)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error


def _systemctl(*arguments: str) -> str:
    done = subprocess.run(["systemctl", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise UserError(f"`systemctl {' '.join(arguments)}` failed: {done.stderr.strip()}")
    return done.stdout.strip()


def _wait_until_enrolled(client: Client, state_folder: Path) -> None:
    main_pid = partial(_systemctl, "show", "--property=MainPID", "--value", unit.NAME)
    started, first_pid = time.monotonic(), main_pid()
    while main_pid() == first_pid != "0" and (waited := time.monotonic() - started) < 2 * TIMEOUT_SECONDS:
        credential = state.recall(state_folder / "credential.json")
        if waited >= _SETTLING_SECONDS and credential and credential.get("server") == client.identity:
            return
        time.sleep(0.5)
    log = subprocess.run(["journalctl", "-qn8", "-ocat", "-u", unit.NAME], capture_output=True, text=True).stdout
    raise UserError(f"{unit.NAME} is installed and keeps trying, but does not report. Its log ends:\n{log.strip()}")
