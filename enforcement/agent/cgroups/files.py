"""The kernel's small text files. Paths are strings, since pathlib would cost more than the read."""
# ruff: noqa: PTH116

import errno
import os
import resource
from collections.abc import Iterable, Iterator

from enforcement.agent.source import GoneError

_CHUNK_BYTES = 8192
# Left for the spool, the connection and files that are opened for one read.
_SPARE_DESCRIPTORS = 64
_ABSENT = {errno.ENOENT, errno.ENODEV, errno.ENOTDIR, errno.EACCES, errno.EOPNOTSUPP}


def read(path: str, folder: int | None = None) -> bytes | None:
    """None for a file that this kernel, controller or user does not have."""
    try:
        descriptor = os.open(path, os.O_RDONLY, dir_fd=folder)
        try:
            content = b""
            while chunk := os.read(descriptor, _CHUNK_BYTES):
                content += chunk
            return content
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno in _ABSENT:
            return None
        raise


def number(content: bytes | None) -> int | None:
    """None also for `max`."""
    return int(content) if content and content.strip().isdigit() else None


def field(content: bytes | None, key: bytes) -> int | None:
    """The value in a file of `key value` lines."""
    return (fields(content, [b"\n%b " % key]) if content else [None])[0]


def fields(content: bytes, needles: Iterable[bytes]) -> list[int | None]:
    """Several values at once. A needle is a key with a newline before it and a space after it."""
    content = b"\n" + content
    values: list[int | None] = []
    for needle in needles:
        start = content.find(needle)
        values.append(None if start < 0 else int(content[start + len(needle) : content.find(b"\n", start + 1)]))
    return values


def stall_microseconds(pressure: bytes | None) -> int | None:
    """How long some process has waited, from the first line of a pressure file."""
    return number((pressure or b"").partition(b"total=")[2].partition(b"\n")[0])


def children(folder: str) -> list[os.DirEntry[str]]:
    try:
        # Two links mean no subfolder, which saves listing dozens of control files.
        if os.stat(folder).st_nlink == 2:
            return []
        with os.scandir(folder) as entries:
            return [entry for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError as error:
        if error.errno in _ABSENT:
            return []
        raise


def subtree(folder: str) -> Iterator[str]:
    pending = [folder]
    while pending:
        yield (current := pending.pop())
        pending += [child.path for child in children(current)]


def processes(folder: str) -> set[int]:
    return {int(pid) for each in subtree(folder) for pid in (read(f"{each}/cgroup.procs") or b"").split()}


def raise_descriptor_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10240  # the most that macOS allows, and enough for 1,400 tasks
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))


class KeptFile:
    """A file that is read again and again. It stays open, which is four times cheaper, while descriptors last."""

    __slots__ = ("_descriptor", "_inode", "_path", "is_writable")

    def __init__(self, path: str, descriptor: int, is_writable: bool) -> None:
        self._path = path
        self._inode = os.fstat(descriptor).st_ino
        self._descriptor = descriptor
        self.is_writable = is_writable
        if 0 <= resource.getrlimit(resource.RLIMIT_NOFILE)[0] <= descriptor + _SPARE_DESCRIPTORS:
            self.close()

    @classmethod
    def open(cls, path: str, for_writing: bool = False) -> "KeptFile | None":
        try:
            # Root passes every access check, so the mode is what shows whether the kernel takes a write.
            is_writable = for_writing and bool(os.stat(path).st_mode & 0o200) and os.access(path, os.W_OK)
            return cls(path, os.open(path, os.O_RDWR if is_writable else os.O_RDONLY), is_writable)
        except OSError as error:
            if error.errno in _ABSENT:
                return None
            raise

    def read(self) -> bytes:
        try:
            if self._descriptor >= 0:
                return os.pread(self._descriptor, _CHUNK_BYTES, 0)
            content = read(self._path)
            if content is None or os.stat(self._path).st_ino != self._inode:
                raise GoneError
            return content
        except OSError as error:
            raise GoneError from error

    def write(self, content: bytes) -> None:
        try:
            os.write(self._descriptor, content)
        except OSError:
            self.is_writable = False

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor, self.is_writable = -1, False
