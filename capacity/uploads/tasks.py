import subprocess
import threading

from django.db import connection

from capacity.project.celery import app
from capacity.project.supervisor.child import python_module
from capacity.uploads import leases
from capacity.uploads.models import State, Upload
from capacity.uploads.storage import discard_unfinished


@app.task
def import_next() -> None:
    """Returns as soon as the import has begun, so that it keeps no rollout waiting for a worker."""
    discard_unfinished()
    while upload := leases.claim_next():
        if upload.attempts <= leases.MAX_ATTEMPTS:
            threading.Thread(target=_run_process, args=[upload], daemon=True).start()
            return
        leases.finish(upload, State.FAILED, error=_given_up(upload))


def _run_process(upload: Upload) -> None:
    command = python_module("capacity.uploads.process", str(upload.pk), str(upload.attempts))
    try:
        subprocess.run(command, stdin=subprocess.DEVNULL, check=False)
    finally:
        leases.release(upload)  # if it died, the next attempt need not wait for the lease to end
        connection.close()


def _given_up(upload: Upload) -> str:
    imported = "Nothing was imported." if upload.workloads is None else "Part of it may be imported; rows count once."
    return (
        f"The import of {upload} was cut short {leases.MAX_ATTEMPTS} times, perhaps for lack of memory. {imported} "
        "See the worker's log, or upload it in smaller files."
    )
