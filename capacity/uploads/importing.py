"""One attempt to import an upload."""

import time

from capacity.errors import UserError
from capacity.recommendations.importing import ending_now, import_usage
from capacity.uploads import leases
from capacity.uploads.models import State, Upload
from capacity.uploads.storage import stored_bytes
from capacity.uploads.wording import without_options
from capacity.usage.mapping import parse_mapping
from capacity.usage.read import check_bytes
from capacity.usage.workloads import Usage

_PROGRESS_SECONDS = 1
_MAX_NOTES = 50


def import_upload(upload: Upload) -> None:
    try:
        mapping = parse_mapping(upload.columns.splitlines(), upload.mhz_per_core)
        usage = check_bytes(stored_bytes(upload), upload.name, mapping).usage()
        notes = list(usage.notes())[:_MAX_NOTES]
        leases.renew(upload, state=State.IMPORTING, workloads=len(usage), workloads_imported=0, notes=notes)
        too_old = _import(upload, ending_now(usage) if upload.ending_now else usage)
    except UserError as error:
        leases.finish(upload, State.FAILED, error=without_options(str(error)))
    else:
        rows = usage.rows - too_old
        leases.finish(upload, State.DONE, workloads_imported=len(usage), rows_imported=rows, rows_left_out=too_old)


def _import(upload: Upload, usage: Usage) -> int:
    """Gives the number of rows that were too old to keep."""
    too_old, reported_at = 0, time.monotonic()
    for count, left_out in enumerate(import_usage(usage), 1):
        too_old += left_out
        if time.monotonic() - reported_at >= _PROGRESS_SECONDS:
            leases.renew(upload, workloads_imported=count)
            reported_at = time.monotonic()
    return too_old
