"""What /proc says that processes hold of anonymous and shared memory, whichever cgroup it is charged to."""

from collections.abc import Iterable

from capacity.units import KIB
from enforcement.agent.cgroups import files


def resident_bytes(pid: int) -> int:
    """Cheap, but a page that several processes share counts in full for each."""
    return _total(_read(pid, "status"), b"RssAnon", b"RssShmem") or 0


def proportional_bytes(pid: int) -> int | None:
    """Walks the page tables. None for another user's process, and before Linux 5.3."""
    return _total(_read(pid, "smaps_rollup"), b"Pss_Anon", b"Pss_Shmem")


def bounds_bytes(pids: Iterable[int]) -> tuple[int, int]:
    """The least and the most that they hold together. The two differ only where shares cannot be read."""
    shares = {pid: proportional_bytes(pid) for pid in pids}
    known = sum(filter(None, shares.values()))
    others = [resident_bytes(pid) for pid, share in shares.items() if share is None]
    return max([known, *others]), known + sum(others)


def released_bytes(pid: int) -> int:
    """How far it is below its own peak."""
    status = _read(pid, "status")
    return (_total(status, b"VmHWM") or 0) - (_total(status, b"VmRSS") or 0)


def hides_peaks(pid: int) -> bool:
    """Whether it, or a child of it, has ended and taken its peak along."""
    stat = _read(pid, "stat").rpartition(b")")[2].split()
    return not stat or stat[0] == b"Z" or stat[8] != b"0"  # the state, and its children's page faults


def _read(pid: int, name: str) -> bytes:
    try:
        return files.read(f"/proc/{pid}/{name}") or b""
    except (ProcessLookupError, PermissionError):
        return b""


def _total(content: bytes, *keys: bytes) -> int | None:
    values = [content.partition(b"\n%b:" % key)[2].partition(b"kB")[0] for key in keys]
    return sum(map(int, values)) * KIB if all(values) else None
