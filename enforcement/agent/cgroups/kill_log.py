"""Kills in cgroups that came and went between two scans. Only the kernel's log still knows of them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from capacity.protocol import Limits
from enforcement.agent.source import Label, Reading, Source, Spike

# A record begins with its priority. One below 8 is the kernel's, which no process can write.
_LIMIT = re.compile(rb"[0-7],[^;]*;memory: usage \d+kB, limit (\d+)kB")
_KILL = re.compile(rb"[0-7],(\d+),[^;]*;oom-kill:constraint=CONSTRAINT_MEMCG,.*?,oom_memcg=/(.*?),task_memcg=")


class Kill(NamedTuple):
    sequence: int
    path: str  # of the cgroup that hit its limit
    limit_bytes: int


class KillLog:
    """It needs root, and gives nothing without."""

    def __init__(self, path: Path) -> None:
        self._file: BinaryIO | None = None
        self._limit_bytes: int | None = None
        with suppress(OSError):
            self._file = os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0)
            self._file.seek(0, os.SEEK_END)

    def new_kills(self) -> Iterator[Kill]:
        for record in self._records():
            if limit := _LIMIT.match(record):
                self._limit_bytes = int(limit[1]) * 1024
            elif (kill := _KILL.match(record)) and self._limit_bytes:
                path = kill[2].decode("unicode_escape").encode("latin-1")
                yield Kill(int(kill[1]), os.fsdecode(path), self._limit_bytes)
                self._limit_bytes = None

    def _records(self) -> Iterator[bytes]:
        with suppress(OSError):  # records were overwritten, and the next read goes on from the oldest
            while self._file and (chunk := self._file.read(8192)):
                yield from chunk.splitlines()


class KilledTask(Source):
    """A run of which nothing is known but that it filled its limit."""

    def __init__(self, kill: Kill, label: Label) -> None:
        self.place = f"killed-{kill.sequence}:{kill.path}"
        self._limit_bytes, self._label = kill.limit_bytes, label

    def label(self) -> Label:
        return self._label

    def members(self) -> set[int]:
        return set()

    def read(self, thorough: bool) -> Reading:
        return Reading(spike=Spike(self._limit_bytes, self._limit_bytes))

    def open(self, known_peak_bytes: int | None, known_freed_bytes: int | None) -> None:
        pass

    def close(self) -> None:
        pass

    def oom_kills(self) -> int:
        return 1

    def limits(self) -> Limits:
        return Limits(memory_limit_bytes=self._limit_bytes)
