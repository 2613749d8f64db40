"""cgroup v2, where the kernel kills to meet memory.max. So use comes down first, by means that never kill."""

import errno
import subprocess
import threading
import time

from enforcement.agent.cgroups.v2 import CgroupV2
from enforcement.agent.orders.amounts import CAP, MEMORY, PROTECTION, whole_pages
from enforcement.agent.orders.decision import ceiling_bytes, is_shrink
from enforcement.agent.orders.managers.base import CPU_PERIOD_MICROSECONDS, Settings
from enforcement.agent.orders.managers.cgroup import CgroupFiles, too_full

RECLAIM_TRIES = 5
RECLAIM_PAUSE_SECONDS = 0.2
MAX_RECLAIM_SECONDS = 4
# Puts memory.high back as soon as its input closes, which it also does when the agent is killed.
_GUARD = 'trap "" HUP INT TERM; echo; read _; echo "$1" >"$2"'


class FilesV2(CgroupFiles):
    names = CgroupV2.memory_files
    settings = ("memory.max", "memory.min", "memory.low", "cpu.weight", "cpu.max")
    bystanders = ("memory.high", "cpuset.cpus")

    @classmethod
    def plan(cls, field: str, amount: float, current: Settings) -> Settings:
        if field == MEMORY:
            return {"memory.max": str(amount or "max"), **fitted_minimum("memory.min", amount, current)}
        if field == PROTECTION:
            return {"memory.low": str(amount)}
        if field == CAP:
            period = int(current.get("cpu.max", "").partition(" ")[2] or CPU_PERIOD_MICROSECONDS)
            return {"cpu.max": f"{round(amount * period) or 'max'} {period}"}
        return {"cpu.weight": str(amount)}

    def _write_memory(self, settings: Settings) -> None:
        limit = self.limit_bytes(settings)
        if limit and is_shrink(limit, self.current_limit_bytes()):
            if "memory.min" in settings:
                self.put("memory.min", settings["memory.min"])
            self._make_room(limit)
        self.put("memory.max", settings["memory.max"])

    def _make_room(self, limit: int) -> None:
        ceiling, deadline = whole_pages(ceiling_bytes(limit)), time.monotonic() + MAX_RECLAIM_SECONDS
        for _ in range(RECLAIM_TRIES):
            if self.held_bytes() <= ceiling < self.usage_bytes():
                self._reclaim_to(ceiling)
            # A task that keeps reading files is a little above again at once.
            if self.held_bytes() <= ceiling and self.usage_bytes() <= (ceiling + limit) // 2:
                return
            if time.monotonic() > deadline:
                break
            time.sleep(RECLAIM_PAUSE_SECONDS)
        raise too_full(limit)

    def _reclaim_to(self, ceiling: int) -> None:
        try:
            # Again without a pause, for what the task has read in the meantime.
            for _ in range(RECLAIM_TRIES):
                if (excess := self.usage_bytes() - ceiling) > 0:
                    self.put("memory.reclaim", excess)
        except OSError as error:
            if error.errno == errno.ENOENT:
                self._squeeze(ceiling)
            elif error.errno != errno.EAGAIN:  # it fell short
                raise

    def _squeeze(self, ceiling: int) -> None:
        """Before Linux 5.19 only memory.high reclaims, and it stalls a task for as long as it stays low."""
        folder = self.descriptors["memory"]
        command = ["/bin/sh", "-c", _GUARD, "guard", self.read()["memory.high"], f"/proc/self/fd/{folder}/memory.high"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, pass_fds=[folder], start_new_session=True) as guard:
            assert guard.stdin and guard.stdout  # noqa: PT018
            if not guard.stdout.readline():
                return
            # The write itself can block.
            timer = threading.Timer(MAX_RECLAIM_SECONDS, guard.stdin.close)
            timer.start()
            try:
                self.put("memory.high", ceiling)
            finally:
                timer.cancel()


def fitted_minimum(name: str, limit: float, current: Settings) -> Settings:
    """Before Linux 6.2, cache under memory.min is not reclaimed even for the cgroup's own limit."""
    ceiling, minimum = whole_pages(ceiling_bytes(int(limit))), current.get(name, "0")
    return {name: str(ceiling)} if ceiling > 0 and (not minimum.isdigit() or int(minimum) > ceiling) else {}
