"""Processes through psutil: when they started, and grouped by name where there are no cgroups to read."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

import psutil

from enforcement.agent.source import Label, Reading, Source

# Keeps every passing shell command from becoming a workload.
MIN_AGE_SECONDS = 5


def oldest(pids: Iterable[int]) -> tuple[float, int] | None:
    """The first to start, as seconds since boot and PID. A process of another PID namespace is listed as 0."""
    booted_at = psutil.boot_time()
    starts = []
    for pid in filter(None, pids):
        with suppress(psutil.Error):
            starts.append((round(psutil.Process(pid).create_time() - booted_at, 2), pid))
    return min(starts, default=None)


def was_born_among(pid: int, members: set[int], since: float) -> bool:
    """Whether one of the members has forked it since then. True also for one that cannot be looked at."""
    try:
        process = psutil.Process(pid)
        return process.ppid() in members and process.create_time() - psutil.boot_time() >= since
    except psutil.Error:
        return True


def cpu_seconds(pids: Iterable[int]) -> float:
    """With that of the children they have waited for."""
    total = 0.0
    for pid in filter(None, pids):
        with suppress(psutil.Error):
            times = psutil.Process(pid).cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def exists(pid: int) -> bool:
    try:
        os.getpgid(pid)
    except ProcessLookupError:
        return False
    return True


class ProcessGroup(Source):
    def __init__(self, name: str) -> None:
        self.place = f"process:{name}"
        self._name = name
        self.processes: list[psutil.Process] = []
        self._cpu_seconds = 0.0
        self._cpu_by_process: dict[psutil.Process, float] = {}

    def label(self) -> Label:
        return Label(self._name, "process")

    def members(self) -> set[int]:
        return {process.pid for process in self.processes if _is_measurable(process)}

    def open(self, known_peak_bytes: int | None, known_freed_bytes: int | None) -> None:
        self._cpu_seconds = 0.0

    def close(self) -> None:
        self._cpu_by_process = {}

    def read(self, thorough: bool) -> Reading:
        """CPU is summed from each process's own steps, so one that joins or leaves makes no jump."""
        before, self._cpu_by_process = self._cpu_by_process, {}
        memory_bytes = 0
        for process in self.processes:
            with suppress(psutil.Error), process.oneshot():
                times = process.cpu_times()
                memory_bytes += process.memory_info().rss
                used = self._cpu_by_process[process] = times.user + times.system
                self._cpu_seconds += max(used - before.get(process, used), 0)
        return Reading(self._cpu_seconds, memory_bytes) if memory_bytes else Reading()


class ProcessTable:
    def __init__(self) -> None:
        self._groups: dict[str, ProcessGroup] = {}

    def scan(self) -> list[ProcessGroup]:
        by_name = defaultdict(list)
        settled = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error), process.oneshot():
                if _is_measurable(process):
                    by_name[name := process.name()].append(process)
                    if abs(time.time() - process.create_time()) >= MIN_AGE_SECONDS:
                        settled.add(name)
        self._groups = {name: self._groups.get(name) or ProcessGroup(name) for name in settled}
        for name, group in self._groups.items():
            group.processes = by_name[name]
        return list(self._groups.values())


def _is_measurable(process: psutil.Process) -> bool:
    """Kernel threads and zombies have no memory, and macOS hides that of other users' processes."""
    try:
        return process.memory_info().rss > 0
    except psutil.Error:
        return False
