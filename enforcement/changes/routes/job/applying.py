"""Registering the resized job, and following it until it runs."""

from capacity.nomad.client import Json
from capacity.nomad.jobs import fingerprint
from capacity.nomad.remote_job import RemoteJob
from capacity.nomad.resizing import resized
from capacity.nomad.sources import source_for
from enforcement.changes.models import Change, State
from enforcement.changes.routes.base import Finished, Gate, Harmed, Progress, Stopped, Working
from enforcement.changes.routes.job.basis import Resize, what_it_set
from enforcement.changes.routes.job.calling import attempt
from enforcement.changes.routes.job.checking import hindrance, why_refused
from enforcement.changes.routes.job.following import Failed, follow, why_nothing_runs
from enforcement.changes.routes.job.lease import renewed
from enforcement.changes.routes.job.patch import resources_block
from enforcement.changes.routes.job.tally import Tally, resized_allocations, tally
from enforcement.changes.routes.job.writing import Write, Written

HARMFUL_CRASHES = 2


def apply(change: Change, gate: Gate) -> Progress:
    write = Write(change)

    def give_up(reason: str) -> Progress:
        if write.written or write.intent:
            return Harmed(f"The rollout could not be followed. {reason}", blames_numbers=False)
        return Stopped(State.REFUSED, reason)

    progress = attempt(change, lambda remote: _step(write, remote, gate), give_up)
    if isinstance(progress, Stopped) and not write.written:
        if write.is_in_doubt:
            return Working("It waits to see whether Nomad took a call that got no answer.")
        change.store(written_at=None)
    return progress


def _step(write: Write, remote: RemoteJob, gate: Gate) -> Progress:
    resize, job = Resize.of(write.change), remote.read()
    written = write.settle(remote, job, resize.place)
    if not job or (written and job["CreateIndex"] > written.job_index):
        return Stopped(State.FAILED if written else State.STALE, "The job has been purged from Nomad.")
    if written:
        return _follow(write.change, resize, remote, job, written)
    return hindrance(write.change, resize, remote, job) or _register(write, resize, remote, job, gate)


def _register(write: Write, resize: Resize, remote: RemoteJob, job: Json, gate: Gate) -> Progress:
    change, wanted = write.change, resized(job, resize.place, resize.new)
    plan = remote.plan(wanted)
    if plan["JobModifyIndex"] != job["JobModifyIndex"]:
        return Working("The job moved just then, so it is read again.")
    if reason := why_refused(resize, remote, wanted, plan):
        return Stopped(State.REFUSED, reason)
    source = source_for(remote, wanted, plan, resize.place, resize.old)
    if held_back := gate() if renewed(change) else Working():
        return held_back
    change.write_down({"patch": source.patch or resources_block(resize)})
    change.mark_written()
    write.register(remote, wanted, resize.place, source.submission)
    return Working("Nomad has the new version of the job.")


def _follow(change: Change, resize: Resize, remote: RemoteJob, job: Json, written: Written) -> Progress:
    sizes, allocations = resize.place.sizes_in(job), remote.allocations(resize.place.group)
    ours = resized_allocations(resize, written, job, allocations)
    if harm := _harm(resize, tally(change, resize, job, ours)):
        return harm
    if not resize.holds_in(sizes):
        if failed := remote.failed_deployment(written.version):
            return _failure(resize, f"Nomad's deployment failed: {failed['StatusDescription']}.", ours)
        return Stopped(State.FAILED, f"During the rollout, version {job['Version']} of the job {what_it_set(sizes)}.")
    if reason := why_nothing_runs(job):
        return Finished(f"Version {job['Version']} of the job has the new numbers. {reason}")
    if fingerprint(job) != resize.fingerprint:
        return Finished(f"A later deploy, version {job['Version']}, took over the rollout and kept the new numbers.")
    progress = follow(job, resize.place.group, written, allocations, remote.latest_deployment())
    return _failure(resize, progress.reason, ours) if isinstance(progress, Failed) else progress


def _harm(resize: Resize, counts: Tally) -> Harmed | None:
    """More room is never blamed, since less would only do worse."""
    if counts.oom_kills and resize.lowers_memory:
        return Harmed("It was killed for lack of memory during the rollout.")
    if counts.crashes >= HARMFUL_CRASHES and resize.lowers_anything:
        return Harmed(f"It crashed {counts.crashes} times during the rollout.")
    return None


def _failure(resize: Resize, reason: str, ours: list[Json]) -> Harmed:
    """The numbers are not at fault where they never ran, or where a person failed a healthy deployment."""
    is_unhealthy = any((each.get("DeploymentStatus") or {}).get("Healthy") is False for each in ours)
    return Harmed(reason, blames_numbers=resize.lowers_anything and is_unhealthy)
