"""The cgroups that Nomad makes for its tasks."""

from contextlib import suppress

from enforcement.agent import processes
from enforcement.agent.cgroups import files
from enforcement.agent.cgroups.base import Cgroup, Hierarchies
from enforcement.agent.cgroups.process_clock import ProcessClock
from enforcement.agent.cgroups.v1 import CgroupV1
from enforcement.agent.cgroups.v2 import CgroupV2
from enforcement.agent.source import GoneError, Label, Reading

# Nomad's subcommands that pass through a task's cgroup to start it. `init` is there before the limits are.
_LAUNCHERS = (b"executor", b"libcontainer-shim", b"init")


class _NomadCgroup(Cgroup):
    _own: frozenset[int] = frozenset()

    def members(self) -> set[int]:
        listed = super().members()
        members = {pid for pid in listed if pid in self._own or not _is_launcher(pid)}
        # A kill cannot wait, since Nomad is about to remove the cgroup.
        if listed and not members and not self.oom_kills():
            raise GoneError  # neither running nor vacant, so it is left for the next scan
        self._own = frozenset(members)
        return members


class NomadCgroupV2(_NomadCgroup, CgroupV2):
    pass


class NomadCgroupV1(_NomadCgroup, CgroupV1):
    """A raw_exec task joins cpuacct only where that is mounted with cpu."""

    def __init__(self, hierarchies: Hierarchies, path: str, inode: int, label: Label) -> None:
        super().__init__(hierarchies, path, inode, label)
        self._process_clock = ProcessClock()
        if "cpuset" in hierarchies:
            # Only a task that asks for `cores` has one. The others share nomad/share, which is no task's limit.
            self.folders["cpuset"] = f"{hierarchies['cpuset']}/{path.replace('/', '/reserve/', 1)}"

    def read(self, thorough: bool) -> Reading:
        reading = super().read(thorough)
        if reading.cpu_seconds is None and reading.memory_bytes is not None:
            return reading._replace(cpu_seconds=self._process_clock.seconds(self.members()))
        return reading

    def current_cpu_seconds(self) -> float | None:
        if (seconds := super().current_cpu_seconds()) is not None:
            return seconds
        seconds = self._process_clock.seconds(members := self.members())
        return seconds if members else seconds or 0.0  # or the task that comes could not be counted from its start


def _is_launcher(pid: int) -> bool:
    with suppress(ProcessLookupError, PermissionError):
        if not (command := files.read(f"/proc/{pid}/cmdline")):
            # `init` forks twice. A stage that is exiting has only its name left, and then nothing.
            return (files.read(f"/proc/{pid}/comm") or b"").startswith(b"runc:[") or not processes.exists(pid)
        program, subcommand, *_ = *command.split(b"\0", 2), b""
        return subcommand in _LAUNCHERS and (b"nomad" in program.rpartition(b"/")[2] or program.startswith(b"/proc/"))
    return not processes.exists(pid)
