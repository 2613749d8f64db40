"""Measure this machine's services, containers and named cgroups, and report to a Trimtab server.

The first start needs an agent token, in TRIMTAB_TOKEN or --token-file. The agent only observes unless it is
started with --enforce.
"""

import argparse
import logging
import os
import signal
import socket
from pathlib import Path

from capacity.errors import UserError
from capacity.protocol import MAX_NAME_LENGTH
from enforcement.agent import state, wire
from enforcement.agent.agent import DOCKER_SOCKET, Agent, Settings
from enforcement.agent.cgroups.files import raise_descriptor_limit
from enforcement.agent.cgroups.layout import DEFAULT_ROOT, find_layout
from enforcement.agent.client import Client
from enforcement.agent.discovery import Discovery, parse_glob
from enforcement.agent.names import valid_name

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--server", required=True, metavar="URL", help="the server's address")
    add("--cgroups", action="append", default=[], metavar="GLOB", help="plain cgroups to watch, such as 'apps/*'")
    add("--enforce", action="store_true", help="carry out approved changes to the tasks that it watches")
    add("--docker-socket", type=Path, default=DOCKER_SOCKET, metavar="FILE", help="for --enforce (%(default)s)")
    add("--limits-dir", type=Path, metavar="DIR", help="tell each task its limits, in a file below this folder")
    add("--token-file", type=Path, metavar="FILE", help="read the agent token from here, not from TRIMTAB_TOKEN")
    add("--name", help="this node's name (default: the host name)")
    add("--environment", metavar="NAME", help="the environment that this node belongs to")
    add("--label", action="append", default=[], metavar="KEY=VALUE", help="a label for this node")
    add("--state-dir", type=Path, metavar="DIR", help="where the credential, the spool and the journal are kept")
    add("--ca-file", type=Path, metavar="FILE", help="trust these certificates in place of the system's")
    add("--allow-plain-http", action="store_true", help="send secrets over http:// beyond this machine")
    add("--cgroup-root", type=Path, default=DEFAULT_ROOT, metavar="DIR", help="default: %(default)s")
    add("--stand-in", action="store_true", help=argparse.SUPPRESS)  # for `trimtab up`; see protocol.Enrolment


def run(arguments: argparse.Namespace) -> None:
    level = logging.WARNING if arguments.stand_in else logging.INFO
    logging.basicConfig(level=level, format="%(asctime)s agent %(levelname)s %(message)s")
    client = Client(arguments.server, arguments.ca_file, arguments.allow_plain_http)
    settings = Settings(
        name=valid_name(socket.gethostname()) if arguments.name is None else _checked(arguments.name, "--name"),
        state_folder=arguments.state_dir or state.default_folder(),
        token=_token(arguments.token_file),
        labels=_labels(arguments.label, arguments.environment),
        is_enforcing=arguments.enforce,
        is_stand_in=arguments.stand_in,
        docker_socket=arguments.docker_socket,
        limits_folder=arguments.limits_dir,
    )
    discovery = _discovery(arguments.cgroup_root, arguments.cgroups)
    raise_descriptor_limit()
    with state.locked(settings.state_folder):
        agent = Agent(settings, client, discovery)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: agent.stop())
        agent.run()


def _discovery(root: Path, patterns: list[str]) -> Discovery | None:
    globs = [parse_glob(pattern) for pattern in patterns]
    if layout := find_layout(root.absolute()):
        return Discovery(layout, globs)
    if globs or root != DEFAULT_ROOT:
        log.warning("There are no cgroups in %s. Watching processes by name instead.", root)
    return None


def _token(path: Path | None) -> str | None:
    try:
        token = (path.read_text(errors="replace") if path else os.environ.get("TRIMTAB_TOKEN", "")).strip()
    except OSError as error:
        raise UserError(f"Cannot read the token from {path}: {error.strerror}.") from error
    if (token or path) and not wire.is_secret(token):
        raise UserError(f"{path or 'TRIMTAB_TOKEN'} must hold the token and nothing else.")
    return token or None


def _labels(pairs: list[str], environment: str | None) -> dict[str, str]:
    labels = {}
    for pair in pairs:
        key, separator, value = pair.partition("=")
        if not separator:
            raise UserError(f"--label {pair!r} must be written as KEY=VALUE.")
        labels[_checked(key, "A label's key")] = _checked(value, "A label's value")
    if environment is not None:
        labels["environment"] = _checked(environment, "--environment")
    return labels


def _checked(name: str, what: str) -> str:
    if valid_name(name) != name:
        raise UserError(f"{what} must be 1 to {MAX_NAME_LENGTH} printable characters with no space at either end.")
    return name
