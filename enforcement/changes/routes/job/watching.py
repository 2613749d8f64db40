import time

from capacity.nomad.errors import NomadError
from capacity.protocol import Vitals
from enforcement.changes.models import Change
from enforcement.changes.routes.job.basis import Resize
from enforcement.changes.routes.job.calling import remote_job
from enforcement.changes.routes.job.tally import resized_allocations, tally
from enforcement.changes.routes.job.writing import Write


def watch(change: Change) -> Vitals | None:
    """Nomad being out of reach is no harm. The sync reports that, and agents' samples still count."""
    resize, written = Resize.of(change), Write(change).written
    try:
        with remote_job(change) as remote:
            job, allocations = remote.read(), remote.allocations(resize.place.group)
    except NomadError:
        return None
    if not job or not written:
        return None
    counts = tally(change, resize, job, resized_allocations(resize, written, job, allocations))
    return Vitals(int(time.time() - written.at), counts.oom_kills, restarts=sum(counts))
