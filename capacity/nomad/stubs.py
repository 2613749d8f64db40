"""The fields that are read of Nomad's lists. Leaving out the rest keeps a large cluster's quick to decode."""

import msgspec

from capacity.nomad.client import Json

_ENDED = ("complete", "failed", "lost")


class NodeStub(msgspec.Struct, rename="pascal"):
    modify_index: int
    id: str = msgspec.field(name="ID")


class JobStub(msgspec.Struct, rename="pascal"):
    namespace: str
    status: str
    job_modify_index: int
    id: str = msgspec.field(name="ID")
    parent: str = msgspec.field(name="ParentID")


class TaskEvent(msgspec.Struct, rename="pascal"):
    time: int = 0
    details: dict[str, str] | None = None


class TaskState(msgspec.Struct, rename="pascal"):
    state: str = ""
    restarts: int = 0
    events: list[TaskEvent] | None = None


class AllocationStub(msgspec.Struct, rename="pascal"):
    namespace: str
    task_group: str
    job_version: int
    client_status: str
    desired_status: str
    modify_index: int
    create_index: int
    modify_time: int
    id: str = msgspec.field(name="ID")
    job: str = msgspec.field(name="JobID")
    node: str = msgspec.field(name="NodeID")
    allocated_resources: msgspec.Raw = msgspec.Raw(b"null")
    task_states: dict[str, TaskState] | None = None

    @property
    def has_ended(self) -> bool:
        return self.client_status in _ENDED

    def resources(self) -> tuple[dict[str, Json], Json]:
        """Each task's, and what they share."""
        allocated = msgspec.json.decode(self.allocated_resources) or {}
        tasks = {name: _task_resources(task) for name, task in (allocated.get("Tasks") or {}).items()}
        return tasks, {
            key: value for key, value in (allocated.get("Shared") or {}).items() if key in ("DiskMB", "Ports")
        }

    def states(self) -> dict[str, Json]:
        """Nomad keeps a task's last ten events, and only some drivers tell of an OOM kill."""
        return {
            name: {
                "state": task.state,
                "restarts": task.restarts,
                "oom_killed_at": [
                    event.time // 10**9
                    for event in task.events or []
                    if (event.details or {}).get("oom_killed") == "true"
                ],
            }
            for name, task in (self.task_states or {}).items()
        }


def _task_resources(task: Json) -> Json:
    core_ids = task["Cpu"].get("ReservedCores") or []
    sizes = {
        "cpu_mhz": task["Cpu"]["CpuShares"],
        "cores": len(core_ids),
        "memory_mib": task["Memory"]["MemoryMB"],
        "memory_max_mib": task["Memory"].get("MemoryMaxMB") or 0,
    }
    return sizes | {
        key: value for key, value in {"core_ids": core_ids, "devices": task.get("Devices")}.items() if value
    }
