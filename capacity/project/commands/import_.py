"""Add a usage file to the server's history, and compute the advice for it. Rows that are there already count once.

    trimtab import usage.csv
    trimtab import old-trace.parquet --ending-now

Run it with the server's TRIMTAB_DATA_DIR or DATABASE_URL. The server may be running.
"""

import argparse
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from capacity.project.bootstrap import start_django
from capacity.usage.read import read_usage


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="CSV or Parquet")
    parser.add_argument("--ending-now", action="store_true", help="shift its times so that it ends now")


def run(arguments: argparse.Namespace) -> None:
    start_django()
    from django.conf import settings

    from capacity.recommendations.importing import ending_now, import_usage

    console = Console(stderr=True)
    with console.status("Reading"):
        usage = read_usage(arguments.file)
    for note in usage.notes():
        console.print(note, markup=False, highlight=False)
    importing = import_usage(ending_now(usage) if arguments.ending_now else usage)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as progress:
        too_old = sum(progress.track(importing, total=len(usage), description="Importing"))
    print(f"Imported {usage.rows - too_old:,} rows of {len(usage):,} workload{'s' * (len(usage) != 1)}.")
    if too_old:
        print(
            f"Left out {too_old:,} rows from before the {settings.HISTORY_DAYS} days that TRIMTAB_HISTORY_DAYS keeps."
        )
