"""Add a usage file, or what Prometheus has scraped, to the server's history, and compute the advice for it.

    trimtab import usage.csv
    trimtab import old-trace.parquet --ending-now
    trimtab import --prometheus http://prometheus:9090

Rows that are there already count once, so it can be stopped and run again.
Run it with the server's TRIMTAB_DATA_DIR or DATABASE_URL. The server may be running.
"""

import argparse
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from capacity.errors import UserError
from capacity.project.bootstrap import start_django
from capacity.prometheus.options import add_prometheus_arguments, open_reader
from capacity.usage.options import add_file_arguments, read_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    origin = parser.add_mutually_exclusive_group(required=True)
    origin.add_argument("file", type=Path, nargs="?", help="CSV or Parquet")
    origin.add_argument("--prometheus", metavar="URL", help="read Nomad's or cAdvisor's series from this server")
    parser.add_argument("--ending-now", action="store_true", help="shift the file's times so that it ends now")
    parser.add_argument(
        "--replace", action="store_true", help="first delete ALL history of the workloads that it imports"
    )
    add_file_arguments(parser)
    parser.set_defaults(prometheus_options=add_prometheus_arguments(parser))


def run(arguments: argparse.Namespace) -> None:
    if arguments.file:
        if given := [each for each in arguments.prometheus_options if getattr(arguments, each.dest) is not None]:
            raise UserError(f"{given[0].option_strings[0]} goes with --prometheus, not with a file.")
        _import_file(arguments, Console(stderr=True))
    elif arguments.ending_now or arguments.columns or arguments.mhz_per_core is not None:
        raise UserError("--ending-now, --column and --mhz-per-core go with a file, not with --prometheus.")
    else:
        _import_prometheus(arguments, Console(stderr=True))


def _import_file(arguments: argparse.Namespace, console: Console) -> None:
    start_django()
    from django.conf import settings

    from capacity.recommendations.importing import ending_now, import_usage

    with console.status("Reading"):
        usage = read_file(arguments)
    for note in usage.notes():
        console.print(note, markup=False, highlight=False)
    importing = import_usage(ending_now(usage) if arguments.ending_now else usage, replace=arguments.replace)
    with _progress(console) as progress:
        too_old = sum(progress.track(importing, total=len(usage), description="Importing"))
    _print_imported(usage.rows - too_old, len(usage))
    if too_old:
        print(
            f"Left out {too_old:,} rows from before the {settings.HISTORY_DAYS} days that TRIMTAB_HISTORY_DAYS keeps."
        )


def _import_prometheus(arguments: argparse.Namespace, console: Console) -> None:
    with open_reader(arguments) as reader:
        start_django()
        from capacity.recommendations.backfilling import Backfill

        backfill = Backfill(reader, arguments.environment, arguments.days, arguments.replace)
        with console.status("Looking for series"):
            backfill.find_first_day()
        with _progress(console) as progress:
            for description, steps in (("Importing days", backfill.fetch()), ("Advising", backfill.advise())):
                task = progress.add_task(description, total=0)
                for done, total in steps:
                    progress.update(task, completed=done, total=total)
    _print_imported(backfill.rows, len(backfill.added_to))
    for note in backfill.notes():
        print(note)


def _progress(console: Console) -> Progress:
    return Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console)


def _print_imported(rows: int, workloads: int) -> None:
    print(f"Imported {rows:,} rows of {workloads:,} workload{'s' * (workloads != 1)}.")
