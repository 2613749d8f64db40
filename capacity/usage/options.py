"""The command-line options of every command that reads a usage file."""

from argparse import ArgumentParser, Namespace

from capacity.usage.checked_file import CheckedFile
from capacity.usage.column_units import choices
from capacity.usage.mapping import parse_mapping
from capacity.usage.read import check_file
from capacity.usage.workloads import Usage

_HELP = f"""\
--column 'time=Timestamp'                       read a column from another header
--column 'memory_bytes=Memory usage [KB]:KiB'   and say what unit it is in
--column 'workload=namespace/job/task'          join headers into a name
--column 'environment="qa"'                     give every row the same value
--column 'version='                             leave a column out

Memory: {choices("memory_bytes")}. KB, MB, GB and TB are powers of 1,000.
CPU: {choices("cpu_cores")}. 100 percent is one core.
Time: {choices("time")}, or dates. Without a unit it is told from the numbers' size.
A mapped file without a workload column is one workload, named after the file."""


def add_file_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("another tool's file", _HELP)
    group.add_argument(
        "--column",
        action="append",
        default=[],
        dest="columns",
        metavar="COLUMN=HEADER[:UNIT]",
        help="where one of Trimtab's columns is in the file; repeat it for each",
    )
    group.add_argument(
        "--mhz-per-core",
        type=float,
        metavar="MHZ",
        help="to convert between MHz and cores: in Nomad, a node's cpu.totalcompute divided by its cpu.numcores",
    )


def read_file(arguments: Namespace) -> Usage:
    return open_file(arguments).usage()


def open_file(arguments: Namespace) -> CheckedFile:
    return check_file(arguments.file, parse_mapping(arguments.columns, arguments.mhz_per_core))
