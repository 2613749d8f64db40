"""Advise what each workload of a usage file should ask for. Needs no server and no database.

The file is CSV or Parquet with the columns workload, time, and cpu_cores or memory_bytes.
"Now" is its last sample. docs/usage-file.md describes the other columns.
"""

import io
import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from capacity.errors import UserError
from capacity.sizing.advice import Context, PolicyName
from capacity.units import MIB, parse_bytes
from capacity.usage.options import add_file_arguments, open_file
from capacity.usage.output.hcl import resources_block
from capacity.usage.output.records import print_csv, print_json
from capacity.usage.output.text import label
from capacity.usage.recommend import Recommendation, recommend

EXAMPLES = """examples:
  trimtab recommend usage.csv
  trimtab recommend usage.parquet --oversubscription --node-memory 64GiB
  trimtab recommend usage.csv --policy cautious --explain
  trimtab recommend export.csv --column time=Date --column workload=app --column memory_bytes=rss:MiB
  trimtab recommend usage.csv --format hcl --mhz-per-core 2600
  trimtab recommend usage.csv --format json | jq '.[] | select(.findings != [])'
"""
_BROKEN_PIPE_STATUS = 141  # as a shell reports SIGPIPE


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("file", type=Path, metavar="FILE", help="the usage file")
    parser.add_argument(
        "--oversubscription",
        action="store_true",
        help="advise a memory reservation and a higher limit; only if the scheduler has oversubscription on",
    )
    parser.add_argument("--node-memory", metavar="SIZE", help="memory of the largest node, to flag what cannot fit")
    parser.add_argument(
        "--policy", choices=get_args(PolicyName), default="balanced", help="how much headroom (default: %(default)s)"
    )
    parser.add_argument(
        "--explain", action="store_true", help="give each number's reason, and how last week's advice would have fared"
    )
    parser.add_argument("--format", choices=("table", "json", "csv", "hcl"), default="table", help="default: table")
    add_file_arguments(parser)


def run(arguments: Namespace) -> None:
    node_memory_bytes = _node_memory(arguments.node_memory)
    if arguments.explain and arguments.format not in ("table", "json"):
        raise UserError(f"--explain has no place in {arguments.format}. Use it with --format table or json.")
    file = open_file(arguments)
    for note in file.notes():
        _note(note)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name need not fit the locale
    context = Context(file.last_time, arguments.oversubscription, node_memory_bytes, policy=arguments.policy)
    try:
        _print(recommend(file, context, with_replay=arguments.explain), arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain there.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_BROKEN_PIPE_STATUS)


def _node_memory(text: str | None) -> int | None:
    if text is None:
        return None
    amount = parse_bytes(text)
    if amount < MIB:
        raise UserError(f"--node-memory {text} is only {amount:,} bytes. Give a unit, as in 64GiB.")
    return amount


def _print(recommendations: list[Recommendation], arguments: Namespace) -> None:
    match arguments.format:
        case "json":
            print_json(recommendations, sys.stdout, explain=arguments.explain)
        case "csv":
            print_csv(recommendations, sys.stdout)
        case "hcl":
            _print_hcl(recommendations, arguments.mhz_per_core)
        case _:
            from capacity.usage.output.terminal import print_table  # the other formats need not wait for rich

            print_table(recommendations, sys.stdout, explain=arguments.explain)


def _print_hcl(recommendations: list[Recommendation], mhz_per_core: float | None) -> None:
    if mhz_per_core is None:
        _note("Nomad counts cpu in MHz. Pass --mhz-per-core to have it filled in.")
    blocks = [
        resources_block(label(each.workload, each.environment), each.advice, mhz_per_core) for each in recommendations
    ]
    print(*blocks, sep="\n", end="")


def _note(message: str) -> None:
    print(f"trimtab: {message}", file=sys.stderr)
