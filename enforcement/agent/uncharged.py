"""Memory that a cgroup does not show: a running process that is moved into one leaves its charges behind."""

from capacity.units import MIB
from enforcement.agent import footprint, processes
from enforcement.agent.source import Reading

_TOLERANCE_BYTES = 4 * MIB


class Uncharged:
    def __init__(self) -> None:
        self.is_present = False
        self._members: set[int] = set()
        self._inspected_at = 0.0
        self._counted_twice_bytes = 0

    def inspect(self, members: set[int], charged_bytes: int, now: float) -> None:
        """Cheap tests come first, since the exact one takes time in proportion to the memory."""
        newcomers, since = members - self._members, self._inspected_at
        self._members, self._inspected_at = members, now
        if not self.is_present and all(processes.was_born_among(pid, members, since) for pid in newcomers):
            return
        resident = self._resident_bytes()
        held = footprint.bounds_bytes(members)[0] if resident > charged_bytes + _TOLERANCE_BYTES else 0
        self.is_present = held > charged_bytes + _TOLERANCE_BYTES
        self._counted_twice_bytes = max(resident - held, 0)

    def added_to(self, reading: Reading) -> Reading:
        """Measured anew each time, since the uncharged part dwindles as the task replaces its pages."""
        _, memory, anon, cache, spike = reading
        held = self._resident_bytes() - self._counted_twice_bytes
        if memory is None or anon is None or held <= anon:
            return reading
        cache_in_use = min(max(memory - anon, 0), cache or 0)
        return reading._replace(
            memory_bytes=max(memory, held + cache_in_use), anon_bytes=held, spike=spike and spike.plus(held - anon)
        )

    def _resident_bytes(self) -> int:
        return sum(map(footprint.resident_bytes, self._members))
