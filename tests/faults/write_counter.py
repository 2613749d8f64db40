"""Counts the writes to files, also those of a value that was there already."""

import ctypes
import os
import struct
from collections import Counter
from contextlib import suppress

_MODIFIED, _CLOSED_AFTER_WRITING = 0x2, 0x8  # both, since inotify merges equal events that follow each other
_EVENT = struct.Struct("iIII")


class WriteCounter:
    def __enter__(self):
        self._libc, self._watches, self._counts = ctypes.CDLL(None), {}, Counter()
        self._events = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        return self

    def __exit__(self, *_):
        os.close(self._events)

    def watch(self, name, file):
        self._watches[name] = self._libc.inotify_add_watch(self._events, bytes(file), _MODIFIED | _CLOSED_AFTER_WRITING)
        assert self._watches[name] >= 0, file

    def count(self, name):
        with suppress(BlockingIOError):
            events = _EVENT.iter_unpack(os.read(self._events, 2**20))
            self._counts.update(watch for watch, mask, *_ in events if mask & _MODIFIED)
        return self._counts[self._watches[name]]
