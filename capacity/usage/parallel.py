"""One function over many items, on several cores. Sizing holds the GIL, so threads would gain nothing."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Result = TypeVar("Result")

_MOST_PROCESSES = 8


def usable_cores() -> int:
    """Only a fork shares the file's columns without copying them, and only Linux forks safely."""
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES) if sys.platform == "linux" else 1


def map_range(function: Callable[[int], Result], count: int, processes: int) -> list[Result]:
    """`function` must not call polars, whose threads a fork leaves behind."""

    def share(first: int) -> list[Result]:
        return [function(index) for index in range(first, count, processes)]

    pipes = [_fork(share, first) for first in range(1, processes)]
    shares = [share(0)]
    for first, pipe in enumerate(pipes, 1):
        with pipe:
            try:
                shares.append(pipe.recv())
            except (EOFError, OSError):  # the process failed; if the cause lies in the data, it shows here
                shares.append(share(first))
    return [shares[index % processes][index // processes] for index in range(count)]


def _fork(share: Callable[[int], object], first: int) -> "Connection":
    import multiprocessing  # small files need not wait for it

    reader, writer = multiprocessing.Pipe(duplex=False)

    def work() -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        reader.close()
        with suppress(BrokenPipeError):
            writer.send(share(first))

    with writer:
        multiprocessing.get_context("fork").Process(target=work, daemon=True).start()
    return reader
