"""The options of `trimtab import --prometheus`."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from capacity.errors import UserError
from capacity.prometheus.access import PASSWORD, TOKEN, USER, read_access
from capacity.prometheus.cadvisor import cadvisor
from capacity.prometheus.client import Client
from capacity.prometheus.nomad import NOMAD
from capacity.prometheus.promql import parse_matchers
from capacity.prometheus.queries import Queries
from capacity.prometheus.reader import Reader


def add_prometheus_arguments(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    add = parser.add_argument_group("with --prometheus").add_argument
    return [
        add("--source", choices=["nomad", "cadvisor"], help="whose series to read (default: both)"),
        add("--days", type=_days, metavar="N", help="how far back (default: as far as sizing looks)"),
        add("--selector", metavar="MATCHERS", help="""only these series, such as 'datacenter="east"'"""),
        add("--cgroups", action="append", metavar="GLOB", help="plain cgroups to take as workloads, as for the agent"),
        add("--environment", metavar="NAME", help="the environment that the workloads belong to"),
        add("--token-file", type=Path, metavar="FILE", help=f"holds a bearer token (default: {TOKEN})"),
        add("--password-file", type=Path, metavar="FILE", help=f"holds the password of {USER} (default: {PASSWORD})"),
        add("--header", action="append", metavar="'NAME: VALUE'", help="sent with every request; may be repeated"),
        add("--ca-file", type=Path, metavar="FILE", help="the authority that signed the server's certificate"),
    ]


@contextmanager
def open_reader(arguments: argparse.Namespace) -> Iterator[Reader]:
    access = read_access(
        arguments.prometheus, arguments.header or (), arguments.token_file, arguments.password_file, arguments.ca_file
    )
    matchers = parse_matchers(arguments.selector or "")
    # Nomad's come first, since only they say what a task asks of the scheduler.
    sources = {"nomad": NOMAD, "cadvisor": cadvisor([_glob(text) for text in arguments.cgroups or ()])}
    chosen = [source for name, source in sources.items() if arguments.source in (name, None)]
    with closing(Client(access)) as client:
        yield Reader(Queries(client), chosen, matchers)


def _days(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("must be a whole number of at least 1")
    return int(text)


def _glob(text: str) -> list[str]:
    if text.startswith("/sys/") or "**" in text or not text.strip("/"):
        raise UserError(f"--cgroups {text!r} must be a path like 'apps/*', below the cgroup root.")
    return text.strip("/").split("/")
