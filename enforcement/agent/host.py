"""The machine as a whole."""

from collections import deque

import psutil

from enforcement.agent import pages
from enforcement.agent.cgroups import files
from enforcement.agent.source import Reading

# Guest time is already part of user time, and stolen time was used by someone else.
_BUSY_STATES = ("user", "nice", "system", "irq", "softirq")
_READINGS_KEPT = 60


class Host:
    def __init__(self, vmstat_path: str = "/proc/vmstat") -> None:
        self._vmstat_path = vmstat_path
        self._huge_faults: deque[tuple[float, int]] = deque(maxlen=_READINGS_KEPT)
        self.cpu_cores = psutil.cpu_count() or 1
        self.memory_bytes: int = psutil.virtual_memory().total

    def read(self, thorough: bool) -> Reading:
        if thorough:
            self.cpu_cores = psutil.cpu_count() or 1
        times, memory = psutil.cpu_times(), psutil.virtual_memory()
        self.memory_bytes = memory.total
        return Reading(sum(getattr(times, state, 0.0) for state in _BUSY_STATES), memory.total - memory.available)

    def oom_kills(self, now: float) -> int:
        """Also notes the faults of huge pages, which are in the same file."""
        kills, huge_faults = self._counters()
        self._huge_faults.append((now, huge_faults))
        return kills

    def huge_fault_bytes(self, since: float) -> int | None:
        """The most that any task can have been given in huge pages. None if the agent was not looking then."""
        before = next((count for time, count in reversed(self._huge_faults) if time <= since), None)
        return None if before is None else (self._counters()[1] - before) * pages.huge_fault_bytes()

    def _counters(self) -> tuple[int, int]:
        kills, huge_faults = files.fields(files.read(self._vmstat_path) or b"", (b"\noom_kill ", b"\nthp_fault_alloc "))
        return kills or 0, huge_faults or 0
