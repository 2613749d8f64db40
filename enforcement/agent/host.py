"""The machine as a whole."""

import psutil

from enforcement.agent.cgroups import files
from enforcement.agent.source import Reading

# Guest time is already part of user time, and stolen time was used by someone else.
_BUSY_STATES = ("user", "nice", "system", "irq", "softirq")


class Host:
    def __init__(self, vmstat_path: str = "/proc/vmstat") -> None:
        self._vmstat_path = vmstat_path
        self.cpu_cores = psutil.cpu_count() or 1
        self.memory_bytes: int = psutil.virtual_memory().total

    def read(self, thorough: bool) -> Reading:
        if thorough:
            self.cpu_cores = psutil.cpu_count() or 1
        times, memory = psutil.cpu_times(), psutil.virtual_memory()
        self.memory_bytes = memory.total
        return Reading(sum(getattr(times, state, 0.0) for state in _BUSY_STATES), memory.total - memory.available)

    def oom_kills(self) -> int:
        return files.field(files.read(self._vmstat_path), b"oom_kill") or 0
