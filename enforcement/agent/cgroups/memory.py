"""A cgroup's working set, and the spikes that fall between two readings."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from capacity.units import KIB
from enforcement.agent import pages
from enforcement.agent.cgroups.files import KeptFile, field, fields
from enforcement.agent.source import Reading, Spike

# memory.stat costs more than all other reads together, so it is read only when the split may have moved: when usage
# or the peak has, or when the task has run for long enough to trade page cache for memory of its own.
_TOLERANCE_BYTES = 256 * KIB
_TOLERANCE_RATIO = 0.002
_BUSY_CPU_SECONDS = 0.005
_SPIKE_BYTES = 4 * _TOLERANCE_BYTES


class Split(NamedTuple):
    anon_bytes: int  # with shared memory and tmpfs, which cannot be dropped either
    cache_bytes: int
    # Mapped files are in use, though the kernel may list them as inactive until it comes to reclaim them.
    mapped_cache_bytes: int
    idle_cache_bytes: int
    freed_bytes: int | None  # as in Source


@dataclass(frozen=True)
class MemoryFiles:
    """What one cgroup version calls things."""

    usage: str
    peak: str
    limit: str
    anon_key: bytes
    file_key: bytes
    mapped_key: bytes
    key_prefix: bytes
    # From Linux 6.12 on, a write resets v2's peak for that descriptor alone. On v1 it would for every reader.
    peak_is_private: bool

    @cached_property
    def _needles(self) -> list[bytes]:
        keys = self.anon_key, self.file_key, self.mapped_key, b"shmem", b"inactive_file", b"thp_fault_alloc", b"pgfault"
        return [b"\n%b%b " % (self.key_prefix, key) for key in keys]

    def split(self, stat: bytes) -> Split:
        *amounts, faults = fields(stat, self._needles)
        anon, file, mapped, shared, inactive, huge_faults = [amount or 0 for amount in amounts]
        cache = max(file - shared, 0)
        mapped = min(max(mapped - shared, 0), cache)
        freed = None if faults is None else faults * pages.fault_bytes() + huge_faults * pages.huge_fault_bytes() - anon
        return Split(anon + shared, cache, mapped, min(inactive, cache - mapped), freed)

    def value(self, stat: bytes | None, key: bytes) -> int:
        return field(stat, self.key_prefix + key) or 0


class MemoryMeter:
    def __init__(self, names: MemoryFiles, usage: KeptFile, stat: KeptFile, peak: KeptFile | None) -> None:
        self._names, self._usage, self._stat, self._peak = names, usage, stat, peak
        self._split = Split(0, 0, 0, 0, None)
        self._usage_at_split = 0
        self._cpu_at_split = 0.0
        self._tolerance = -1
        self.known_peak_bytes: int | None = None
        self.highest_peak_bytes: int | None = None
        self.freed_bytes: int | None = None

    @classmethod
    def open(cls, folder: str, names: MemoryFiles) -> "MemoryMeter | None":
        usage = KeptFile.open(f"{folder}/{names.usage}")
        stat = usage and KeptFile.open(f"{folder}/memory.stat")
        if usage and stat:
            return cls(names, usage, stat, KeptFile.open(f"{folder}/{names.peak}", names.peak_is_private))
        if usage:
            usage.close()
        return None

    def read(self, cpu_seconds: float | None, thorough: bool) -> Reading:
        peak = int(self._peak.read()) if self._peak else 0
        usage = int(self._usage.read())
        spike = None
        tolerance = self._tolerance
        if (
            thorough
            or abs(usage - self._usage_at_split) > tolerance
            or abs(peak - (self.known_peak_bytes or 0)) > tolerance
            or (
                self._split.cache_bytes > tolerance
                and (cpu_seconds is None or cpu_seconds - self._cpu_at_split > _BUSY_CPU_SECONDS)
            )
        ):
            cache_before = self._split.cache_bytes
            self._split = self._names.split(self._stat.read())
            # Cache that is dropped between the two reads would otherwise pass for working set.
            usage = min(usage, int(self._usage.read()))
            self._usage_at_split, self._cpu_at_split = usage, cpu_seconds or 0.0
            self._tolerance = max(_TOLERANCE_BYTES, int(usage * _TOLERANCE_RATIO))
            spike = self._spike(peak, usage, cache_before)
            self._note_peak(peak, usage)
            self.freed_bytes = self._split.freed_bytes
        anon, cache, mapped, idle_cache, _ = self._split
        working_set = usage - idle_cache
        if working_set < anon + mapped:
            working_set = min(anon + mapped, usage)
        return Reading(cpu_seconds, working_set, anon, cache, spike)

    def _spike(self, peak: int, usage: int, cache_before: int) -> Spike | None:
        """The part of a new peak that is left when all the page cache before or after it is taken away."""
        if self.known_peak_bytes is None or peak <= self.known_peak_bytes:
            return None
        anon, cache, mapped, _, freed = self._split
        held_at_peak = peak - max(cache, cache_before)
        excess = held_at_peak - max(usage - cache, anon)
        if excess <= _SPIKE_BYTES:
            return None
        # Page cache may also have come and gone unseen. It takes no page faults, as the task's own memory does.
        faulted = excess if freed is None or self.freed_bytes is None else max(freed - self.freed_bytes, 0)
        return Spike(
            held_at_peak + mapped, anon + excess, max(excess - faulted, 0), cache_before - cache > _SPIKE_BYTES
        )

    def _note_peak(self, peak: int, usage: int) -> None:
        if not self._peak:
            return
        self.highest_peak_bytes = max(peak, self.highest_peak_bytes or 0)
        self.known_peak_bytes = peak
        if self._peak.is_writable and peak - usage > self._tolerance:
            self._peak.write(b"reset")
            if self._peak.is_writable:
                self.known_peak_bytes = usage

    def close(self) -> None:
        for file in (self._usage, self._stat, self._peak):
            if file:
                file.close()
