"""cgroup v1: one tree per controller, any of which may be missing."""

from capacity.protocol import Limits
from enforcement.agent.cgroups import files
from enforcement.agent.cgroups.base import Cgroup
from enforcement.agent.cgroups.memory import MemoryFiles

_UNLIMITED_BYTES = 2**62  # "no limit" reads as 2**63 less a page


def limit_bytes(content: bytes | None) -> int | None:
    limit = files.number(content)
    return limit if limit is not None and limit < _UNLIMITED_BYTES else None


class CgroupV1(Cgroup):
    memory_files = MemoryFiles(
        usage="memory.usage_in_bytes",
        peak="memory.max_usage_in_bytes",
        limit="memory.limit_in_bytes",
        anon_key=b"rss",
        file_key=b"cache",
        mapped_key=b"mapped_file",
        key_prefix=b"total_",
        peak_is_private=False,
    )
    cpu_file = ("cpuacct", "cpuacct.usage")

    def _cpu_seconds(self, content: bytes) -> float:
        return int(content) / 1e9

    def oom_kills(self) -> int | None:
        if "memory" not in self.folders:
            return None
        # Kills do not roll up to the parent.
        folders = files.subtree(self.folders["memory"])
        counts = [files.field(files.read(f"{each}/memory.oom_control"), b"oom_kill") for each in folders]
        self._stat()
        return None if counts[0] is None else sum(count or 0 for count in counts)

    def limits(self) -> Limits:
        has_cpu = self._has_joined("cpu")
        quota = files.number(self._read("cpu", "cpu.cfs_quota_us")) if has_cpu else None
        period = quota and files.number(self._read("cpu", "cpu.cfs_period_us"))
        shares = files.number(self._read("cpu", "cpu.shares")) if has_cpu else None
        limits = Limits(
            cpu_limit_cores=quota / period if quota and period else None,
            # systemd's conversion, which maps the default of 1024 to the default of 100.
            cpu_weight=min(max(round(shares * 100 / 1024), 1), 10000) if shares else None,
            cpuset=self._text("cpuset", "cpuset.effective_cpus") if self._has_joined("cpuset") else None,
            memory_limit_bytes=limit_bytes(self._read("memory", self.memory_files.limit)),
            memory_protected_bytes=limit_bytes(self._read("memory", "memory.soft_limit_in_bytes")) or None,
        )
        self._stat()
        return limits
