"""What a cgroup of either version does alike."""

import os
import time
from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from enforcement.agent.cgroups import files
from enforcement.agent.cgroups.files import KeptFile
from enforcement.agent.cgroups.memory import MemoryFiles, MemoryMeter
from enforcement.agent.source import Contention, GoneError, Label, Reading, Source

# The root folder of each controller, and under "primary" the one in which tasks are looked for.
Hierarchies = Mapping[str, str]

_CONTENTION_FILES = (("cpu", "cpu.stat"), ("pressure", "cpu.pressure"), ("pressure", "memory.pressure"))


class Cgroup(Source):
    memory_files: ClassVar[MemoryFiles]
    cpu_file: ClassVar[tuple[str, str]]  # the controller and the name

    def __init__(self, hierarchies: Hierarchies, path: str, inode: int, label: Label) -> None:
        self.path, self.inode = path, inode
        self.place = f"{inode}:{path}"
        self.folders = {controller: f"{root}/{path}" for controller, root in hierarchies.items()}
        self.was_measured = False
        self._label = label
        self._cpu: KeptFile | None = None
        self._memory: MemoryMeter | None = None
        self._contention: list[KeptFile | None] = [None] * len(_CONTENTION_FILES)
        self._joined: set[str] = set()

    @abstractmethod
    def _cpu_seconds(self, content: bytes) -> float: ...

    def label(self) -> Label:
        return self._label

    def members(self) -> set[int]:
        members = files.processes(self.folders["primary"])
        self._stat()
        return members

    def age_seconds(self) -> float:
        return time.time() - self._stat().st_mtime

    def open(self, known_peak_bytes: int | None, known_freed_bytes: int | None) -> None:
        self._open_missing()
        self.was_measured = True
        if self._memory:
            self._memory.known_peak_bytes, self._memory.freed_bytes = known_peak_bytes, known_freed_bytes

    def read(self, thorough: bool) -> Reading:
        if thorough:
            self._open_missing()
        try:
            cpu_seconds = self._cpu_seconds(self._cpu.read()) if self._cpu else None
            if not self._memory:
                return Reading(cpu_seconds)
            reading = self._memory.read(cpu_seconds, thorough)
        except GoneError:
            # If the cgroup is still there, it has only lost a controller.
            self.close()
            self._stat()
            return Reading()
        self.peak_bytes = self._memory.highest_peak_bytes
        return reading

    def close(self) -> None:
        for each in (self._cpu, self._memory):
            if each:
                each.close()
        self._cpu = self._memory = None
        self._joined = set()
        self._close_contention()

    def current_peak_bytes(self) -> int | None:
        return files.number(self._read("memory", self.memory_files.peak))

    def current_cpu_seconds(self) -> float | None:
        content = self._read(*self.cpu_file)
        return self._cpu_seconds(content) if content else None

    def freed_bytes(self) -> int | None:
        if self._memory:
            return self._memory.freed_bytes
        return self.memory_files.split(self._read("memory", "memory.stat") or b"").freed_bytes

    def contention(self) -> Contention:
        try:
            cpu_stat, cpu_pressure, memory_pressure = [file.read() if file else None for file in self._contention]
        except GoneError:
            self._close_contention()
            return Contention()
        return Contention(
            files.field(cpu_stat, b"nr_periods"),
            files.field(cpu_stat, b"nr_throttled"),
            files.stall_microseconds(cpu_pressure),
            files.stall_microseconds(memory_pressure),
        )

    def _close_contention(self) -> None:
        for file in filter(None, self._contention):
            file.close()
        self._contention = [None] * len(_CONTENTION_FILES)

    def _open_missing(self) -> None:
        """A controller can be turned on for a cgroup, or joined by its task, at any time."""
        self._stat()
        for index, file in enumerate(_CONTENTION_FILES):
            self._contention[index] = self._contention[index] or self._open(*file)
        self._cpu = self._cpu or self._open(*self.cpu_file)
        if not self._memory and "memory" in self.folders:
            self._memory = MemoryMeter.open(self.folders["memory"], self.memory_files)

    def _open(self, controller: str, name: str) -> KeptFile | None:
        return KeptFile.open(f"{self.folders[controller]}/{name}") if self._has_joined(controller) else None

    def _has_joined(self, controller: str) -> bool:
        """On v1, a folder of the same name in another tree says nothing about a task that is not in it."""
        folder, primary = self.folders.get(controller), self.folders["primary"]
        if folder is None:
            return False
        if folder == primary or folder in self._joined:
            return True
        if (there := files.processes(folder)) and not there.isdisjoint(files.processes(primary)):
            self._joined.add(folder)
        return folder in self._joined

    def _read(self, controller: str, name: str) -> bytes | None:
        folder = self.folders.get(controller)
        return files.read(f"{folder}/{name}") if folder else None

    def _text(self, controller: str, name: str) -> str | None:
        return (self._read(controller, name) or b"").decode().strip() or None

    def _stat(self) -> os.stat_result:
        """Called after reading by path, to prove that the path still meant this cgroup."""
        try:
            stat = os.stat(self.folders["primary"])  # noqa: PTH116
        except OSError as error:
            raise GoneError from error
        if stat.st_ino != self.inode:
            raise GoneError
        return stat
