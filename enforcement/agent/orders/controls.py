"""One cgroup's memory controls, and the order in which each version lets them be written without a kill."""

import errno
import mmap
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import ClassVar

from capacity.units import format_bytes
from enforcement.agent.cgroups import files
from enforcement.agent.cgroups.memory import MemoryFiles
from enforcement.agent.cgroups.v1 import CgroupV1, limit_bytes
from enforcement.agent.cgroups.v2 import CgroupV2
from enforcement.agent.orders.decision import ceiling_bytes, is_shrink
from enforcement.agent.source import GoneError

RECLAIM_TRIES = 5
RECLAIM_PAUSE_SECONDS = 0.2
MAX_THROTTLE_SECONDS = 5

Values = Mapping[str, str]


class RefusedError(Exception):
    """The limit is as it was, for this reason."""


def whole_pages(amount: int) -> int:
    """The kernel rounds a limit down."""
    return amount - amount % mmap.PAGESIZE


class Controls(ABC):
    """Works through a descriptor of the folder, so that a cgroup made anew under the same path is never touched."""

    names: ClassVar[MemoryFiles]
    side_files: ClassVar[tuple[str, ...]]  # written on the way to the limit

    def __init__(self, folder: int) -> None:
        self._folder = folder

    @abstractmethod
    def set_limit(self, limit: int, old: Values) -> str:
        """Returns a note on what else had to change. Call `tidy` afterwards, whatever happened."""

    @abstractmethod
    def tidy(self, old: Values) -> None:
        """Puts back what was changed only on the way."""

    def values(self) -> dict[str, str]:
        contents = {name: self._read(name) for name in (self.names.limit, *self.side_files)}
        return {name: content.decode().strip() for name, content in contents.items() if content}

    def limit_bytes(self) -> int | None:
        return limit_bytes(self._read_required(self.names.limit))

    def old_limit_bytes(self, old: Values) -> int | None:
        return limit_bytes(old[self.names.limit].encode())

    def usage_bytes(self) -> int:
        return int(self._read_required(self.names.usage))

    def held_bytes(self, own_bytes: int = 0) -> int:
        """All but the page cache that nothing maps. `own_bytes` is what the processes hold, charged here or not."""
        stat, usage = self._read_required("memory.stat"), self.usage_bytes()
        anon, cache, mapped, _, _ = self.names.split(stat)
        reclaimable = sum(self.names.value(stat, key) for key in (b"active_file", b"inactive_file"))
        return max(usage - min(cache - mapped, reclaimable), max(anon, own_bytes) + mapped)

    def _read(self, name: str) -> bytes | None:
        return files.read(name, self._folder)

    def _read_required(self, name: str) -> bytes:
        if content := self._read(name):
            return content
        raise GoneError

    def _write(self, name: str, value: int | str) -> None:
        descriptor = os.open(name, os.O_WRONLY | os.O_TRUNC, dir_fd=self._folder)
        try:
            os.write(descriptor, str(value).encode())
        finally:
            os.close(descriptor)

    def _restore(self, name: str, old: Values) -> None:
        if name in old and self.values().get(name, old[name]) != old[name]:
            self._write(name, old[name])


class ControlsV1(Controls):
    """The kernel itself turns down a limit that it cannot reclaim to."""

    names = CgroupV1.memory_files
    _WITH_SWAP = "memory.memsw.limit_in_bytes"
    side_files = (_WITH_SWAP,)

    def set_limit(self, limit: int, old: Values) -> str:
        before, with_swap = self.old_limit_bytes(old), limit_bytes(old.get(self._WITH_SWAP, "").encode())
        if before is None or with_swap is None:
            self._write_limit(limit)
            return ""
        # The task keeps its allowance of swap, and the limit may at no moment exceed the one that includes swap.
        with_swap += limit - before
        if limit > before:
            self._write(self._WITH_SWAP, with_swap)
            self._write_limit(limit)
            return ""
        self._write_limit(limit)
        try:
            self._write(self._WITH_SWAP, with_swap)
        except OSError as error:
            return f"The limit that includes swap stays as it was: {error.strerror}."
        return ""

    def tidy(self, old: Values) -> None:
        if self.limit_bytes() == self.old_limit_bytes(old):
            self._restore(self._WITH_SWAP, old)

    def _write_limit(self, limit: int) -> None:
        try:
            self._write(self.names.limit, limit)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            raise RefusedError(f"The kernel could not bring the task's memory under {format_bytes(limit)}.") from error


class ControlsV2(Controls):
    """The kernel kills to meet memory.max but never for memory.high, so memory.high goes first."""

    names = CgroupV2.memory_files
    side_files = ("memory.high", "memory.min")

    def set_limit(self, limit: int, old: Values) -> str:
        if not is_shrink(limit, self.old_limit_bytes(old)):
            self._write(self.names.limit, limit)
            return ""
        ceiling, note = whole_pages(ceiling_bytes(limit)), ""
        if _exceeds(old["memory.min"], ceiling):
            # Before Linux 6.2, protected cache is not reclaimed even for the cgroup's own limit.
            self._write("memory.min", ceiling)
            note = f"memory.min was lowered to {format_bytes(ceiling)} to fit under the limit."
        # A write to memory.high can block while the task is throttled. The timer then lets the task go.
        timer = threading.Timer(MAX_THROTTLE_SECONDS, self._release, [old])
        timer.daemon = True
        timer.start()
        try:
            if not self._reclaim(limit, ceiling, old):
                raise RefusedError(f"The task's memory did not come down far enough under {format_bytes(limit)}.")
            self._write(self.names.limit, limit)
        finally:
            timer.cancel()
        return note

    def tidy(self, old: Values) -> None:
        self._restore("memory.high", old)
        if self.limit_bytes() == self.old_limit_bytes(old):
            self._restore("memory.min", old)

    def _reclaim(self, limit: int, ceiling: int, old: Values) -> bool:
        high = ceiling if _exceeds(old["memory.high"], ceiling) else old["memory.high"]
        deadline = time.monotonic() + MAX_THROTTLE_SECONDS - 1
        for _ in range(RECLAIM_TRIES):
            self._write("memory.high", high)
            # A task that keeps reading files hovers a little above memory.high.
            fits = self.held_bytes() <= ceiling and self.usage_bytes() <= (ceiling + limit) // 2
            if time.monotonic() > deadline:
                break
            if fits:
                return True
            time.sleep(RECLAIM_PAUSE_SECONDS)
        return False

    def _release(self, old: Values) -> None:
        with suppress(OSError):  # `tidy` tries again and reports
            self._restore("memory.high", old)


def _exceeds(value: str, amount: int) -> bool:
    return value == "max" or int(value) > amount


@contextmanager
def open_controls(folder: str, inode: int) -> Iterator[Controls]:
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        raise GoneError from None
    try:
        if os.fstat(descriptor).st_ino != inode:
            raise GoneError
        kinds: tuple[type[Controls], ...] = (ControlsV2, ControlsV1)
        kind = next((each for each in kinds if files.read(each.names.limit, descriptor)), None)
        if kind is None:
            raise RefusedError("The memory controller is not turned on for this cgroup.")
        yield kind(descriptor)
    finally:
        os.close(descriptor)
