"""cgroup v2: one tree, where a controller's files appear once the parent turns it on."""

from capacity.protocol import Limits
from enforcement.agent.cgroups import files
from enforcement.agent.cgroups.base import Cgroup
from enforcement.agent.cgroups.memory import MemoryFiles


class CgroupV2(Cgroup):
    memory_files = MemoryFiles(
        usage="memory.current",
        peak="memory.peak",
        limit="memory.max",
        anon_key=b"anon",
        file_key=b"file",
        mapped_key=b"file_mapped",
        key_prefix=b"",
        peak_is_private=True,
    )
    cpu_file = ("cpu", "cpu.stat")
    counts_huge_faults = True

    def _cpu_seconds(self, content: bytes) -> float:
        return int(content.split(None, 2)[1]) / 1e6  # usage_usec comes first

    def oom_kills(self) -> int | None:
        kills = files.field(self._read("memory", "memory.events"), b"oom_kill")
        self._stat()
        return kills

    def parent_oom_kills(self) -> int | None:
        parent = self.folders["memory"].rpartition("/")[0]
        return files.field(files.read(f"{parent}/memory.events"), b"oom_kill")

    def limits(self) -> Limits:
        quota, _, period = (self._text("cpu", "cpu.max") or "max").partition(" ")
        weight = files.number(self._read("cpu", "cpu.weight"))
        protections = (files.number(self._read("memory", name)) or 0 for name in ("memory.min", "memory.low"))
        limits = Limits(
            cpu_limit_cores=None if quota == "max" else int(quota) / int(period),
            cpu_weight=None if weight is None else max(weight, 1),  # an idle cgroup can read 0
            # The kernel may grant other CPUs than were asked for.
            cpuset=self._text("cpuset", "cpuset.cpus") and self._text("cpuset", "cpuset.cpus.effective"),
            memory_limit_bytes=files.number(self._read("memory", self.memory_files.limit)),
            memory_protected_bytes=max(protections) or None,
        )
        self._stat()
        return limits
