"""Reading a job as Nomad's API gives it."""

import hashlib
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from typing import Any

import msgspec

from capacity.nomad.client import Json

SIZES = ("CPU", "Cores", "MemoryMB", "MemoryMaxMB")
_INDEXES = ("CreateIndex", "ModifyIndex")
_BOOKKEEPING = (
    *_INDEXES,
    *("JobModifyIndex", "Version", "VersionTag", "SubmitTime", "Stable", "Status", "StatusDescription", "NomadTokenID"),
)
_CODE_AND_CONFIG = ("Driver", "User", "Config", "Env", "Templates", "Artifacts", "Meta")


def tasks_of(job: Json) -> Iterator[tuple[Json, Json]]:
    """Each task, after its group."""
    for group in job.get("TaskGroups") or []:
        for task in group.get("Tasks") or []:
            yield group, task


def find_group(job: Json, name: str) -> Json | None:
    return next((group for group in job.get("TaskGroups") or [] if group["Name"] == name), None)


def find_task(job: Json, group_name: str, name: str) -> Json | None:
    """The job's own dictionary, so editing it edits the job."""
    return next((task for group, task in tasks_of(job) if (group["Name"], task["Name"]) == (group_name, name)), None)


def may_run_in(job_pool: str | None, globs: Collection[str] | None, pool: str | None, datacenter: str) -> bool:
    """Whether a job's pool and datacenters take in a node's."""
    is_in_pool = (job_pool or "default") in ("all", pool or "default")
    return is_in_pool and any(fnmatchcase(datacenter, glob) for glob in globs or ["*"])


def fingerprint(job: Json) -> str:
    """Moves with every edit but those of counts and of tasks' CPU and memory."""
    groups = [
        _without(group, ["Count"])
        | {"Scaling": _policy(group.get("Scaling")), "Tasks": [_unsized(task) for task in group.get("Tasks") or []]}
        | {"Services": [_with_unsized_proxy(service) for service in group.get("Services") or []]}
        | {"Constraints": distinct_constraints(group)}
        for group in job.get("TaskGroups") or []
    ]
    return _digest(_without(job, _BOOKKEEPING) | {"TaskGroups": groups})


def distinct_constraints(group: Json) -> list[Json]:
    """Nomad adds some of its own again at each registration, and its plan does not show that."""
    rules = group.get("Constraints") or []
    return [rule for index, rule in enumerate(rules) if rule not in rules[:index]]


def task_versions(job: Json) -> dict[str, dict[str, str]]:
    """By group and task. One moves with what the task runs, and not with a resize or an edit of its neighbour."""
    versions: dict[str, dict[str, str]] = {}
    for group, task in tasks_of(job):
        meta = (job.get("Meta") or {}) | (group.get("Meta") or {}) | (task.get("Meta") or {})
        runs = {key: task.get(key) for key in _CODE_AND_CONFIG} | {"Meta": meta}
        versions.setdefault(group["Name"], {})[task["Name"]] = _digest(runs)[:12]
    return versions


def _unsized(task: Json) -> Json:
    policies = [_policy(policy) for policy in task.get("ScalingPolicies") or []]
    return task | {"Resources": _without(task.get("Resources") or {}, SIZES), "ScalingPolicies": policies}


def _with_unsized_proxy(service: Json) -> Json:
    connect = service.get("Connect") or {}
    return service | {"Connect": connect | {"SidecarTask": _unsized(connect.get("SidecarTask") or {})}}


def _policy(policy: Json | None) -> Json:
    return _without(policy or {}, ("ID", *_INDEXES))


def _without(values: Json, keys: Collection[str]) -> Json:
    return {key: value for key, value in values.items() if key not in keys}


def _digest(value: Json) -> str:
    return hashlib.sha256(msgspec.json.encode(_pruned(value), order="sorted")).hexdigest()


def _pruned(value: Any) -> Any:
    """A round trip through Nomad turns null into an empty list or map, and back."""
    if isinstance(value, dict):
        return {key: kept for key, each in value.items() if (kept := _pruned(each)) not in (None, [], {})}
    return [_pruned(each) for each in value] if isinstance(value, list) else value
