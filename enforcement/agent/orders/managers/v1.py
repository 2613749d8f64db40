"""cgroup v1, where the kernel itself turns down a limit that it cannot reclaim to."""

from enforcement.agent.cgroups.v1 import CgroupV1, limit_bytes
from enforcement.agent.orders.amounts import CAP, MEMORY, PROTECTION, whole_pages
from enforcement.agent.orders.decision import is_shrink
from enforcement.agent.orders.managers.base import CPU_PERIOD_MICROSECONDS, Settings, v1_shares
from enforcement.agent.orders.managers.cgroup import CgroupFiles

_LIMIT, _WITH_SWAP = CgroupV1.memory_files.limit, "memory.memsw.limit_in_bytes"
_UNLIMITED = str(whole_pages(2**63 - 1))  # as the kernel reads it back


class FilesV1(CgroupFiles):
    names = CgroupV1.memory_files
    settings = (_LIMIT, _WITH_SWAP, "memory.soft_limit_in_bytes", "cpu.shares", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    bystanders = ("cpuset.cpus",)

    @classmethod
    def plan(cls, field: str, amount: float, current: Settings) -> Settings:
        if field == MEMORY:
            return {_LIMIT: str(amount or _UNLIMITED), **_with_swap(int(amount), current)}
        if field == PROTECTION:
            return {"memory.soft_limit_in_bytes": str(amount or _UNLIMITED)}
        if field == CAP:
            period = int(current.get("cpu.cfs_period_us", CPU_PERIOD_MICROSECONDS))
            return {"cpu.cfs_quota_us": str(round(amount * period) or -1)}
        return {"cpu.shares": str(v1_shares(amount))}

    def _write_memory(self, settings: Settings) -> None:
        """The limit may at no moment exceed the one that includes swap."""
        limit = self.limit_bytes(settings)
        if _WITH_SWAP in settings and not (limit and is_shrink(limit, self.current_limit_bytes())):
            self.put(_WITH_SWAP, settings[_WITH_SWAP])
        if limit != self.current_limit_bytes():
            self.put(_LIMIT, settings[_LIMIT])


def _with_swap(limit: int, current: Settings) -> Settings:
    """The task keeps its allowance of swap."""
    before, with_swap = (limit_bytes(current.get(name, "").encode()) for name in (_LIMIT, _WITH_SWAP))
    if before is None or with_swap is None:
        return {}
    return {_WITH_SWAP: str(with_swap + limit - before) if limit else _UNLIMITED}
