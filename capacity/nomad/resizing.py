"""Editing one task's CPU and memory in a job, and what that edit would set off."""

from copy import deepcopy
from typing import NamedTuple, Self

from capacity.nomad.client import Json
from capacity.nomad.groups import phase_of
from capacity.nomad.jobs import SIZES, distinct_constraints, find_group, find_task

NO_LIMIT = -1
HCL_NAMES = ("cpu", "cores", "memory", "memory_max")


class Sizes(NamedTuple):
    """In the order of `SIZES` and `HCL_NAMES`. 0 is unset."""

    cpu_mhz: int
    cores: int
    memory_mib: int
    memory_max_mib: int

    @classmethod
    def of(cls, task: Json) -> Self:
        return cls(*((task.get("Resources") or {}).get(name) or 0 for name in SIZES))

    def __str__(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in zip(HCL_NAMES, self, strict=True) if value)

    def hard_limit_mib(self, oversubscribed: bool) -> int | None:
        if not oversubscribed or not self.memory_max_mib:
            return self.memory_mib
        return None if self.memory_max_mib == NO_LIMIT else self.memory_max_mib

    def changes_from(self, old: "Sizes") -> dict[str, int]:
        """By field of this class."""
        return {name: value for name, value, was in zip(self._fields, self, old, strict=True) if value != was}

    def reserves_more_than(self, old: "Sizes") -> bool:
        return self.cpu_mhz > old.cpu_mhz or self.cores > old.cores or self.memory_mib > old.memory_mib


class Place(NamedTuple):
    """Of a task in its job."""

    group: str
    task: str

    def sizes_in(self, job: Json) -> Sizes | None:
        task = find_task(job, *self)
        return Sizes.of(task) if task else None


def resized(job: Json, place: Place, sizes: Sizes) -> Json:
    """A copy, fit to register. A tag belongs to the version that it was put on."""
    copy: Json = deepcopy(job) | {"VersionTag": None}
    for group in copy["TaskGroups"]:
        group["Constraints"] = distinct_constraints(group) or None
    task = find_task(copy, *place) or {}
    # Nomad lays a service's `sidecar_task` over the proxy's task again at each registration.
    sidecar = _sidecar_task(find_group(copy, place.group) or {}, task)
    for resources in filter(None, (task.get("Resources"), sidecar.get("Resources"))):
        resources.update(zip(SIZES, sizes, strict=True))
    return copy


def connect_service(task: Json) -> str | None:
    """The service for which Nomad added this task, as its proxy or gateway."""
    kind, _, service = str(task.get("Kind") or "").partition(":")
    return service if kind.startswith("connect-") and kind != "connect-native" else None


def _sidecar_task(group: Json, task: Json) -> Json:
    services = [service for service in group.get("Services") or [] if service["Name"] == connect_service(task)]
    return next(((service.get("Connect") or {}).get("SidecarTask") or {} for service in services), {})


def secrets_mib(task: Json) -> int:
    return (task.get("Resources") or {}).get("SecretsMB") or 0


def is_parent(job: Json) -> bool:
    return bool(job.get("Periodic")) or job.get("ParameterizedJob") is not None


def why_untouchable(job: Json) -> str | None:
    """Why not even the old numbers may be put back."""
    if job.get("Multiregion"):
        return "A multiregion job is deployed to all its regions at once, so change its job file instead."
    if job["Type"] in ("batch", "sysbatch") and not is_parent(job):
        return "Resizing a batch job would run it again, or end the run under way. Change its job file instead."
    return None


def why_not_resizable(job: Json) -> str | None:
    return why_untouchable(job) or ("Its job is stopped." if job.get("Stop") else None)


def goes_down(job: Json, group: Json, system_count: int) -> bool:
    """Whether all of the group's allocations would be replaced at once. A system job has `system_count` of them."""
    update = group.get("Update") or {}
    at_once, canaries = update.get("MaxParallel") or 0, update.get("Canary") or 0
    if job["Type"] == "system":  # its canaries are a percentage, and take the place of what runs
        return not at_once or at_once >= system_count or canaries * system_count > 100 * (system_count - 1)
    return not at_once or (not canaries and at_once >= group["Count"])


def group_reservation(group: Json, size: str) -> int:
    """Init tasks run before the main ones and cleanup tasks after, so only the largest of the three stages counts."""
    totals = {"prestart": 0, "main": 0, "poststop": 0, "sidecar": 0}
    for task in group["Tasks"]:
        totals[phase_of(task)] += getattr(Sizes.of(task), size)
    return max(max(totals["prestart"], totals["main"]) + totals["sidecar"], totals["poststop"])
