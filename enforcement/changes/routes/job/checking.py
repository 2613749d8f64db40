"""What must hold in Nomad itself, just before the write."""

from django.db.models import Q

from capacity.nomad.client import Json
from capacity.nomad.fitting import needs_room, why_no_room
from capacity.nomad.jobs import find_group, fingerprint
from capacity.nomad.limits import why_wrong_limit
from capacity.nomad.plans import edits_in, other_edits
from capacity.nomad.remote_job import RemoteJob, is_live
from capacity.nomad.resizing import goes_down, is_parent, why_not_resizable
from capacity.units import HOUR
from enforcement.changes.models import Change, Route, State
from enforcement.changes.routes.base import Stopped, Working
from enforcement.changes.routes.job.basis import Resize
from enforcement.changes.routes.job.calling import forget, has_lasted
from enforcement.changes.routes.job.following import is_under_way

TURN_WITHIN_SECONDS = 6 * HOUR


def hindrance(change: Change, resize: Resize, remote: RemoteJob, job: Json) -> Working | Stopped | None:
    if reason := why_not_resizable(job):
        return Stopped(State.REFUSED, reason)
    if reason := resize.why_moved(fingerprint(job), resize.place.sizes_in(job), job["Version"]):
        return Stopped(State.STALE, reason)
    deployment = remote.latest_deployment()
    if busy := _what_goes_first(change, deployment):
        if has_lasted(change, "queued_since", TURN_WITHIN_SECONDS):
            return Stopped(State.REFUSED, f"It waited {TURN_WITHIN_SECONDS // HOUR} hours for {busy}.")
        return Working(f"It waits for {busy}.")
    forget(change, "queued_since")
    reason = None if is_parent(job) else _why_disruptive(change, resize, remote, job, deployment)
    return Stopped(State.REFUSED, reason) if reason else None


def why_refused(resize: Resize, remote: RemoteJob, wanted: Json, plan: Json) -> str | None:
    if edits := other_edits(plan, resize.place):
        return f"Registering the job again would change more than these numbers: {', '.join(edits[:5])}."
    if not edits_in(plan):
        return "Nomad's plan shows that it would not take these numbers."
    if reason := _why_other_limit(resize, remote, find_group(wanted, resize.place.group) or {}):
        return reason
    return why_no_room(remote, wanted, resize.place.group, plan) if needs_room(wanted, resize.old, resize.new) else None


def _what_goes_first(change: Change, deployment: Json | None) -> str | None:
    """Of two that have both begun to write, the earlier goes on, so that they never wait for each other."""
    began = Q(written_at__lt=change.written_at) if change.written_at else Q(written_at__isnull=False)
    moving = Change.objects.filter(Q(began, state=State.APPLYING) | Q(is_rolling_back=True), route=Route.JOB)
    for other in moving.exclude(pk=change.pk):
        if all(other.ledger.get(key) == change.ledger[key] for key in ("namespace", "job")):
            return f"change {other.pk}, of the same job"
    return f"Nomad's deployment {deployment['ID'][:8]}" if deployment and is_under_way(deployment) else None


def _why_disruptive(
    change: Change, resize: Resize, remote: RemoteJob, job: Json, deployment: Json | None
) -> str | None:
    if deployment and deployment["Status"] == "failed" and _runs_older_version(remote, job):
        return "The job's last deployment failed, and a resize would roll that version out again. Mend the job first."
    running = sum(map(is_live, remote.allocations(resize.place.group)))
    if running and not change.downtime_accepted and goes_down(job, find_group(job, resize.place.group) or {}, running):
        return "All its allocations would now be replaced at once, and the approval did not accept downtime."
    return None


def _runs_older_version(remote: RemoteJob, job: Json) -> bool:
    allocations = [each for group in job["TaskGroups"] for each in remote.allocations(group["Name"])]
    return any(is_live(each) and each["JobVersion"] < job["Version"] for each in allocations)


def _why_other_limit(resize: Resize, remote: RemoteJob, group: Json) -> str | None:
    if resize.ask.oversubscribed and resize.new.memory_max_mib and not remote.oversubscribes():
        return "Memory oversubscription has been turned off, so the reservation would become the hard limit."
    return why_wrong_limit(remote, group, checked=[resize.place.task])
