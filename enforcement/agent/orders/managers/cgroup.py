"""One cgroup's own files, of either version."""

import errno
import os
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import ClassVar

from capacity.units import format_bytes
from enforcement.agent.cgroups import files
from enforcement.agent.cgroups.base import Cgroup
from enforcement.agent.cgroups.memory import MemoryFiles
from enforcement.agent.cgroups.v1 import limit_bytes
from enforcement.agent.clock import boot_id
from enforcement.agent.orders.managers.base import Manager, RefusedError, Settings
from enforcement.agent.source import GoneError


@dataclass(frozen=True)
class Place:
    boot: str
    inode: int
    folders: dict[str, str]  # by controller, as in `Cgroup`

    @classmethod
    def of(cls, cgroup: Cgroup) -> "Place":
        return cls(boot_id(), cgroup.inode, cgroup.folders)

    @property
    def name(self) -> str:
        return f"{self.boot}:{self.inode}:{self.folders['primary']}"

    def now(self) -> "Place | None":
        """The cgroup that is under the same path at present."""
        try:
            return Place(boot_id(), os.stat(self.folders["primary"]).st_ino, self.folders)  # noqa: PTH116
        except FileNotFoundError:
            return None


class CgroupFiles(Manager):
    """Works through descriptors of the folders, so that a cgroup made anew under the same path is never touched."""

    kind = "cgroup"
    names: ClassVar[MemoryFiles]
    settings: ClassVar[tuple[str, ...]]
    # Others write these directly, and a write through systemd or Docker may reset them.
    bystanders: ClassVar[tuple[str, ...]]

    def __init__(self, place: Place, descriptors: dict[str, int]) -> None:
        self.place, self.name, self.descriptors = place, place.name, descriptors

    @abstractmethod
    def _write_memory(self, settings: Settings) -> None:
        """The limit and what must move with it. Raises RefusedError where the write might kill."""

    def read(self) -> Settings:
        self._required(self.names.limit)
        contents = {name: self.get(name) for name in (*self.settings, *self.bystanders)}
        return {name: content.decode().strip() for name, content in contents.items() if content}

    def write(self, settings: Settings) -> None:
        if self.names.limit in settings:
            self._write_memory(settings)
        current = self.read()
        for name, content in settings.items():
            if current.get(name) != content:
                self.put(name, content)

    def limit_bytes(self, settings: Settings) -> int | None:
        return limit_bytes(settings[self.names.limit].encode())

    def current_limit_bytes(self) -> int | None:
        return limit_bytes(self._required(self.names.limit))

    def usage_bytes(self) -> int:
        return int(self._required(self.names.usage))

    def held_bytes(self, own_bytes: int = 0) -> int:
        """All but the page cache that nothing maps. `own_bytes` is what the processes hold, charged here or not."""
        stat, usage = self._required("memory.stat"), self.usage_bytes()
        anon, cache, mapped, _, _ = self.names.split(stat)
        reclaimable = sum(self.names.value(stat, key) for key in (b"active_file", b"inactive_file"))
        return max(usage - min(cache - mapped, reclaimable), max(anon, own_bytes) + mapped)

    def get(self, name: str) -> bytes | None:
        folder = self.descriptors.get(name.partition(".")[0])
        return None if folder is None else files.read(name, folder)

    def put(self, name: str, content: int | str) -> None:
        try:
            descriptor = os.open(name, os.O_WRONLY | os.O_TRUNC, dir_fd=self.descriptors[name.partition(".")[0]])
            try:
                os.write(descriptor, str(content).encode())
            finally:
                os.close(descriptor)
        except OSError as error:
            self._required(self.names.limit)
            if error.errno == errno.EBUSY and name == self.names.limit:
                raise too_full(int(content)) from error
            raise OSError(error.errno, f"The kernel did not take the write to {name}: {error.strerror}") from error

    def _required(self, name: str) -> bytes:
        if content := self.get(name):
            return content
        raise GoneError


def too_full(limit: int) -> RefusedError:
    return RefusedError(f"The task's memory did not come down far enough under {format_bytes(limit)}.")


@contextmanager
def open_folders(place: Place) -> Iterator[dict[str, int]]:
    with ExitStack() as stack:
        descriptors = {}
        # The primary folder comes last, as proof that the others were still this cgroup's.
        for controller in ("memory", "cpu", "cpuset", "primary"):
            try:
                descriptors[controller] = os.open(place.folders[controller], os.O_RDONLY | os.O_DIRECTORY)
            except (KeyError, FileNotFoundError):
                continue
            stack.callback(os.close, descriptors[controller])
        primary = descriptors.get("primary")
        if primary is None or (boot_id(), os.fstat(primary).st_ino) != (place.boot, place.inode):
            raise GoneError
        yield descriptors
