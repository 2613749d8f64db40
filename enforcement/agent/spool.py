"""Batches that wait for the server: one gzip file each, whose checksum gives away a torn one."""

import gzip
import logging
import threading
import zlib
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path

from capacity.errors import UserError
from capacity.units import KIB, MIB
from enforcement.agent import state

log = logging.getLogger(__name__)

MAX_DISK_BYTES = 256 * MIB
MAX_MEMORY_BYTES = 4 * MIB  # for batches that the disk will not take
CHUNK_BYTES = MIB  # before compression
_BLOCK_BYTES = 4 * KIB


class Spool:
    def __init__(self, folder: Path, max_bytes: int = MAX_DISK_BYTES, max_memory_bytes: int = MAX_MEMORY_BYTES) -> None:
        self._folder, self._max_bytes, self._max_memory_bytes = folder, max_bytes, max_memory_bytes
        self._lock = threading.Lock()
        try:
            folder.mkdir(mode=0o700, exist_ok=True)
            for draft in folder.glob("*.draft"):
                draft.unlink()
            paths = [path for path in folder.glob("*.gz") if path.stem.isdecimal()]
            self._on_disk = dict(sorted((int(path.stem), _footprint(path.stat().st_size)) for path in paths))
        except OSError as error:
            raise UserError(f"Cannot use the spool in {folder}: {error.strerror}.") from error
        self._in_memory: dict[int, bytes] = {}
        self._last_number = max(self._on_disk, default=0)
        dropped = state.recall(folder / "dropped.json")
        self.dropped = self._saved_dropped = dropped if isinstance(dropped, int) else 0

    def __len__(self) -> int:
        return len(self._on_disk) + len(self._in_memory)

    def numbers(self) -> list[int]:
        with self._lock:
            return [*self._on_disk, *self._in_memory]

    def add(self, batch: bytes) -> None:
        with self._lock:
            self._last_number += 1
            self._in_memory[self._last_number] = gzip.compress(batch, compresslevel=3)
            self._write_out()
            while sum(self._on_disk.values()) > self._max_bytes:
                self._drop(min(self._on_disk), "the spool is full")
            while sum(map(len, self._in_memory.values())) > self._max_memory_bytes:
                self._drop(min(self._in_memory), "the disk takes no more")
            self._save_dropped()

    def oldest(self, max_bytes: int = CHUNK_BYTES, skip: Container[int] = ()) -> dict[int, bytes]:
        """As many batches as fit, and at least one, by number. They stay until they are removed."""
        chunk: dict[int, bytes] = {}
        with self._lock:
            for number in sorted([*self._on_disk, *self._in_memory]):
                if number in skip:
                    continue
                try:
                    batch = gzip.decompress(self._in_memory.get(number) or self._path(number).read_bytes())
                except (OSError, EOFError, zlib.error):
                    batch = b""
                if not batch:
                    self._drop(number, "its file is damaged")
                    continue
                max_bytes -= len(batch)
                if chunk and max_bytes < 0:
                    break
                chunk[number] = batch
            self._save_dropped()
        return chunk

    def remove(self, numbers: Iterable[int]) -> None:
        with self._lock:
            for number in numbers:
                self._forget(number)

    def _write_out(self) -> None:
        try:
            for number, packed in list(self._in_memory.items()):
                state.write_durably(self._path(number), packed)
                self._on_disk[number] = _footprint(len(self._in_memory.pop(number)))
        except OSError as error:
            log.warning("Cannot write to %s: %s. Holding samples in memory.", self._folder, error.strerror)

    def _drop(self, number: int, reason: str) -> None:
        log.warning("Dropped a batch of samples: %s.", reason)
        self._forget(number)
        self.dropped += 1

    def _save_dropped(self) -> None:
        if self.dropped != self._saved_dropped and state.remember(self._folder / "dropped.json", self.dropped):
            self._saved_dropped = self.dropped

    def _forget(self, number: int) -> None:
        self._in_memory.pop(number, None)
        if self._on_disk.pop(number, None) is not None:
            # A file that stays is sent again after a restart, which changes nothing.
            with suppress(OSError):
                self._path(number).unlink()

    def _path(self, number: int) -> Path:
        return self._folder / f"{number:012}.gz"


def _footprint(size: int) -> int:
    return size + -size % _BLOCK_BYTES
