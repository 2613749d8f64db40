"""Kills and crashes under the new numbers. The ledger adds them up, since Nomad soon forgets events and allocations."""

from typing import NamedTuple

from capacity.nomad.client import Json
from capacity.nomad.failures import failures
from capacity.nomad.jobs import find_task, fingerprint
from capacity.nomad.resizing import Sizes, secrets_mib
from enforcement.changes.models import Change
from enforcement.changes.routes.job.basis import Resize
from enforcement.changes.routes.job.writing import Written


class Tally(NamedTuple):
    oom_kills: int = 0
    crashes: int = 0


def resized_allocations(resize: Resize, written: Written, job: Json, allocations: list[Json]) -> list[Json]:
    secrets = secrets_mib(find_task(job, *resize.place) or {})
    return [
        each
        for each in allocations
        if each["CreateIndex"] > written.job_index and resize.holds_in(_sizes(resize, each, secrets))
    ]


def tally(change: Change, resize: Resize, job: Json, allocations: list[Json]) -> Tally:
    """Once a later deploy has edited the job, a crash says nothing of the numbers. A kill for memory still does."""
    notes = change.ledger.get("failures") or {"counts": [0, 0], "until": {}}
    (kills, crashes), until = notes["counts"], {}
    is_same_job = fingerprint(job) == resize.fingerprint
    for allocation in allocations:
        events = ((allocation.get("TaskStates") or {}).get(resize.place.task) or {}).get("Events") or []
        for failure in failures(events, resize.ask.driver):
            until[allocation["ID"]] = failure.at_ns
            if failure.at_ns > notes["until"].get(allocation["ID"], 0):
                kills += failure.is_oom
                crashes += is_same_job and not failure.is_oom
    if (counted := {"counts": [kills, crashes], "until": until}) != notes:
        change.write_down({"failures": counted})
    return Tally(kills, crashes)


def _sizes(resize: Resize, allocation: Json, secrets: int) -> Sizes | None:
    if not (given := allocation["AllocatedResources"]["Tasks"].get(resize.place.task)):
        return None
    cpu, memory = given["Cpu"], given["Memory"]
    limit = memory["MemoryMaxMB"] - secrets if resize.ask.oversubscribed else resize.new.memory_max_mib
    return Sizes(cpu["CpuShares"], len(cpu.get("ReservedCores") or []), memory["MemoryMB"] - secrets, limit)
