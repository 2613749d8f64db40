"""Memory limits that Nomad would set otherwise than a job's numbers suggest."""

from collections.abc import Collection

from capacity.nomad.client import Json
from capacity.nomad.remote_job import RemoteJob, is_live
from capacity.nomad.resizing import NO_LIMIT, Sizes, secrets_mib


def why_starved(group: Json) -> str | None:
    """Under oversubscription Nomad 1.11 adds `secrets` to a `memory_max` of 0 or -1, and takes the sum for a limit."""
    tasks = [task for task in group["Tasks"] if secrets_mib(task) and Sizes.of(task).memory_max_mib <= 0]
    if not (names := ", ".join(task["Name"] for task in tasks)):
        return None
    return f"With `secrets` set and no memory_max, Nomad would give {names} almost no memory. Set its memory_max."


def why_wrong_limit(remote: RemoteJob, group: Json, checked: Collection[str] = ()) -> str | None:
    """Of the group's next allocations, by the scheduler as it is now. `checked` tasks' limits are meant to move."""
    starved, fallen = why_starved(group), _why_fallen(remote, group, checked)
    if not (starved or fallen) or (is_on := remote.oversubscribes()) is None:
        return None
    return starved if is_on else fallen


def _why_fallen(remote: RemoteJob, group: Json, checked: Collection[str]) -> str | None:
    """Allocations keep the `memory_max` that they were placed with, but only until they are replaced."""
    tasks = [task for task in group["Tasks"] if Sizes.of(task).memory_max_mib and task["Name"] not in checked]
    for allocation in filter(is_live, remote.allocations(group["Name"]) if tasks else []):
        for task in tasks:
            given, memory_mib = allocation["AllocatedResources"]["Tasks"].get(task["Name"]), Sizes.of(task).memory_mib
            held = given["Memory"]["MemoryMaxMB"] if given else 0
            if held == NO_LIMIT or held > memory_mib + secrets_mib(task):
                effect = f"{task['Name']} would be killed above {memory_mib} MiB, which is less than it has now"
                return f"Memory oversubscription has been turned off, so {effect}."
    return None
