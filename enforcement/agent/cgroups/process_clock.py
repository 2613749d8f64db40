"""A CPU counter for a cgroup that has none, from its processes and the children that they have waited for."""

import os
from contextlib import suppress
from typing import NamedTuple

from enforcement.agent.cgroups import files


class _Times(NamedTuple):
    parent: int
    own_ticks: int
    children_ticks: int


class ProcessClock:
    def __init__(self) -> None:
        self._last: dict[tuple[int, int], _Times] = {}  # by PID and start
        self._ticks: int | None = None
        self._owed_ticks = 0

    def seconds(self, members: set[int]) -> float | None:
        """None until a process could be read."""
        before = self._last
        # One that has exited is no member, but keeps its time until it is reaped. Parents are mostly read first.
        pids = sorted(members.union(pid for pid, _ in before))
        read = filter(None, map(_read, pids))
        self._last = {key: times for key, times in read if key[0] in members or key in before}
        if self._last or before:
            self._ticks = (self._ticks or 0) + self._ticks_since(before)
        return None if self._ticks is None else self._ticks / os.sysconf("SC_CLK_TCK")

    def _ticks_since(self, before: dict[tuple[int, int], _Times]) -> int:
        """A child's time passes to its parent in one lump, of which the part that was already seen is left out."""
        own = reaped = 0
        for key, times in self._last.items():
            earlier = before.get(key, _Times(0, 0, 0))
            own += times.own_ticks - earlier.own_ticks
            reaped += times.children_ticks - earlier.children_ticks
        parents = {pid for pid, _ in before}
        gone = [times for key, times in before.items() if key not in self._last and times.parent in parents]
        seen = sum(times.own_ticks + times.children_ticks for times in gone)
        unseen = reaped - seen - self._owed_ticks
        # The lump can come one reading late, or never if the parent does not wait.
        self._owed_ticks = min(max(-unseen, 0), seen)
        return own + max(unseen, 0)


def _read(pid: int) -> tuple[tuple[int, int], _Times] | None:
    with suppress(ProcessLookupError, PermissionError):
        if stat := files.read(f"/proc/{pid}/stat"):
            fields = stat.rpartition(b")")[2].split()
            user, system, children_user, children_system = map(int, fields[11:15])
            return (pid, int(fields[19])), _Times(int(fields[1]), user + system, children_user + children_system)
    return None
