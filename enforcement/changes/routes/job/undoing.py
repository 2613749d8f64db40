"""Putting the old numbers into the job as it now is. Nomad's own revert would also take back counts and deploys."""

from capacity.nomad.client import Json
from capacity.nomad.errors import NomadError
from capacity.nomad.fitting import why_no_room
from capacity.nomad.jobs import find_group, find_task
from capacity.nomad.limits import why_wrong_limit
from capacity.nomad.remote_job import RemoteJob
from capacity.nomad.resizing import Sizes, resized, secrets_mib, why_untouchable
from capacity.nomad.sources import source_for
from enforcement.changes.concern import Concern
from enforcement.changes.models import Change, State
from enforcement.changes.routes.base import Finished, Stopped, Working
from enforcement.changes.routes.job.basis import Resize, what_it_set
from enforcement.changes.routes.job.calling import attempt, forget, remote_job
from enforcement.changes.routes.job.following import Failed, follow, why_nothing_runs
from enforcement.changes.routes.job.writing import Write, Written

Outcome = Working | Finished | Stopped
_KEYS = ("undo_intent", "undo_written")
_PAIRS = (("cpu_mhz", "cores"), ("memory_mib", "memory_max_mib"))
_GONE = "Nomad no longer has this task, so there is nothing to put back."


def undo(change: Change) -> Outcome:
    outcome = attempt(change, lambda remote: _step(Write(change, *_KEYS), remote), _failed)
    if isinstance(outcome, Stopped):
        forget(change, *_KEYS)  # so that it can be tried again
    return outcome


def undo_concerns(change: Change) -> list[Concern]:
    resize = Resize.of(change)
    try:
        with remote_job(change) as remote:
            job = remote.read()
            if not job or not (sizes := resize.place.sizes_in(job)):
                return [Concern(_GONE)]
            wanted = resized(job, resize.place, target := _target(resize, job, sizes))
            reasons = [why_untouchable(job), _left_alone(resize, job, target)]
            if target != sizes and not reasons[0]:
                reasons.append(_why_unfit(resize, remote, wanted, remote.plan(wanted)))
    except NomadError as error:
        return [Concern(f"Whether the old numbers fit is unknown. {error}")]
    return [Concern(reason) for reason in reasons if reason]


def _step(write: Write, remote: RemoteJob) -> Outcome:
    resize, job, original = Resize.of(write.change), remote.read(), Write(write.change)
    if not job or not (sizes := resize.place.sizes_in(job)):
        return Finished(_GONE)
    if not original.settle(remote, job, resize.place):
        return Working() if original.is_in_doubt else Finished("Nomad never got the new numbers.")
    target, written = _target(resize, job, sizes), write.settle(remote, job, resize.place)
    if target != sizes and written:
        return _failed(f"The old numbers were put back, but version {job['Version']} {what_it_set(sizes)} again.")
    if target != sizes:
        return _register(write, resize, remote, job, target)
    if not written and (reason := _left_alone(resize, job, target)):
        return Finished(reason)
    return _follow(resize, remote, job, written or write.confirm(job["Version"], job["JobModifyIndex"]))


def _register(write: Write, resize: Resize, remote: RemoteJob, job: Json, target: Sizes) -> Outcome:
    if reason := why_untouchable(job):
        return _failed(reason)
    wanted = resized(job, resize.place, target)
    plan = remote.plan(wanted)
    if reason := _why_unfit(resize, remote, wanted, plan):
        return _failed(f"The old numbers no longer fit, so the job keeps the new ones. {reason}")
    source = source_for(remote, wanted, plan, resize.place, resize.place.sizes_in(job) or target)
    write.register(remote, wanted, resize.place, source.submission)
    return Working("Nomad has the old numbers again.")


def _follow(resize: Resize, remote: RemoteJob, job: Json, written: Written) -> Outcome:
    back = _left_alone(resize, job, resize.place.sizes_in(job)) or "The old numbers are back."
    if reason := why_nothing_runs(job):
        return Finished(f"{back} {reason}")
    group = resize.place.group
    progress = follow(job, group, written, remote.allocations(group), remote.latest_deployment())
    if isinstance(progress, Failed):
        return _failed(f"The job has the old numbers again, but they do not run. {progress.reason}")
    return Finished(f"{back} {progress.reason}") if isinstance(progress, Finished) else progress


def _restored(resize: Resize, job: Json) -> Sizes:
    """The old sizes, but for a task with `secrets`, which needs a limit of its own to get any memory."""
    old = resize.old
    if resize.ask.oversubscribed and old.memory_max_mib <= 0 and secrets_mib(find_task(job, *resize.place) or {}):
        return old._replace(memory_max_mib=max(old.memory_mib, resize.new.memory_max_mib if old.memory_max_mib else 0))
    return old


def _target(resize: Resize, job: Json, sizes: Sizes) -> Sizes:
    """CPU and memory each go back only if they are still as the change left them."""
    for pair in _PAIRS:
        if all(getattr(sizes, name) == getattr(resize.new, name) for name in pair):
            sizes = sizes._replace(**{name: getattr(_restored(resize, job), name) for name in pair})
    return sizes


def _left_alone(resize: Resize, job: Json, target: Sizes | None) -> str | None:
    if all(getattr(target, name) == getattr(_restored(resize, job), name) for name in resize.edits):
        return None
    return f"Someone has since set other numbers, which stay. The task ends up with {target}."


def _why_unfit(resize: Resize, remote: RemoteJob, wanted: Json, plan: Json) -> str | None:
    if why_nothing_runs(wanted):
        return None
    group = resize.place.group
    return why_wrong_limit(remote, find_group(wanted, group) or {}) or why_no_room(remote, wanted, group, plan)


def _failed(reason: str) -> Outcome:
    return Stopped(State.ROLLBACK_FAILED, reason)
