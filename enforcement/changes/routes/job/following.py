"""How far Nomad has got with running a version of the job, or a later one."""

import time
from dataclasses import dataclass

from capacity.nomad.client import Json
from capacity.nomad.jobs import find_group
from capacity.nomad.remote_job import is_live
from capacity.nomad.resizing import is_parent
from capacity.units import MINUTE, format_duration
from enforcement.changes.routes.base import Finished, Working
from enforcement.changes.routes.job.writing import Written

STALL_SECONDS = 15 * MINUTE  # where there is no deployment to have a deadline


@dataclass(frozen=True)
class Failed:
    reason: str


def is_under_way(deployment: Json | None) -> bool:
    return deployment is not None and deployment["Status"] not in ("successful", "failed", "cancelled")


def why_nothing_runs(job: Json) -> str | None:
    if job["Stop"]:
        return "The job is stopped, and stays so."
    return "They apply from its next run on." if is_parent(job) else None


def follow(
    job: Json, group: str, written: Written, allocations: list[Json], deployment: Json | None
) -> Working | Finished | Failed:
    """Read the allocations before the deployment, or a rollout could seem to have none."""
    if deployment and deployment["JobVersion"] >= written.version and deployment["Status"] != "cancelled":
        return _of_deployment(deployment, group)
    live = list(filter(is_live, allocations))
    current = [each for each in live if each["JobVersion"] >= written.version]
    running = sum(each["ClientStatus"] == "running" for each in current)
    needed = max(len(live), 0 if job["Type"] == "system" else (find_group(job, group) or {})["Count"])
    if running >= needed:
        return Finished(f"Version {job['Version']} of the job runs.")
    progress = f"{running} of {needed} allocations run with these numbers"
    if time.time() - max([written.at, *(each["CreateTime"] / 1e9 for each in current)]) > STALL_SECONDS:
        return Failed(f"Only {progress}, and none has been placed for {format_duration(STALL_SECONDS)}.")
    return Working(f"{progress}.")


def _of_deployment(deployment: Json, group: str) -> Working | Finished | Failed:
    name, status = f"Nomad's deployment {deployment['ID'][:8]}", deployment["Status"]
    if status == "successful":
        return Finished(f"{name}, of version {deployment['JobVersion']}, succeeded.")
    if status == "failed":
        return Failed(f"{name} failed: {deployment['StatusDescription']}.")
    state = deployment["TaskGroups"].get(group) or {}
    if state.get("DesiredCanaries") and not state["Promoted"] and not state.get("AutoPromote"):
        return Working(f"It waits for you to promote its canaries: nomad deployment promote {deployment['ID'][:8]}")
    healthy = f"{state.get('HealthyAllocs', 0)} of {state.get('DesiredTotal', 0)} allocations healthy"
    return Working(f"{name} is {status}, with {healthy}.")
