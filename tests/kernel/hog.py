"""A task that does what each line on its input says, and answers when it has."""

import mmap
import os
import sys
import time

MIB = 2**20
held = []


def hold(mebibytes):
    held.append(mmap.mmap(-1, int(mebibytes) * MIB, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | mmap.MAP_POPULATE))


def spike(mebibytes):
    hold(mebibytes)
    held.pop().close()


def grow(mebibytes):
    """By 20 MiB a second."""
    for _ in range(int(mebibytes) // 2):
        hold(2)
        time.sleep(0.1)


def write(mebibytes, path):
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT)
    for _ in range(int(mebibytes)):
        os.write(descriptor, bytes(MIB))
    os.fsync(descriptor)
    os.close(descriptor)


def burn(seconds):
    deadline = time.monotonic() + float(seconds)
    while time.monotonic() < deadline:
        pass


if __name__ == "__main__":
    for line in sys.stdin:
        action, *arguments = line.split()
        {"hold": hold, "spike": spike, "grow": grow, "write": write, "burn": burn}[action](*arguments)
        print("done", flush=True)
