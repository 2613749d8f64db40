"""A task that does what each line on its input says, and answers when it has."""

import mmap
import os
import signal
import sys
import time

MIB = 2**20
held = []


def hold(mebibytes):
    held.append(mmap.mmap(-1, int(mebibytes) * MIB, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | mmap.MAP_POPULATE))


def release():
    held.pop().close()


def spike(mebibytes, seconds=0):
    hold(mebibytes)
    time.sleep(float(seconds))
    release()


def huge_spike(mebibytes):
    with mmap.mmap(-1, int(mebibytes) * MIB, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        for offset in range(0, len(memory), mmap.PAGESIZE):
            memory[offset] = 1


def map_file(path):
    """And keeps reading it, since a machine may reclaim pages that lie idle."""
    pages = mmap.mmap(os.open(path, os.O_RDONLY), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE, mmap.PROT_READ)
    signal.signal(signal.SIGALRM, lambda *_: pages[:: mmap.PAGESIZE])
    signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)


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
    deadline = time.process_time() + float(seconds)
    while time.process_time() < deadline:
        pass


ACTIONS = {each.__name__: each for each in (hold, release, spike, huge_spike, map_file, grow, write, burn, os.unlink)}

if __name__ == "__main__":
    for line in sys.stdin:
        action, *arguments = line.split()
        ACTIONS[action](*arguments)
        print("done", flush=True)
