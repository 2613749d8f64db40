"""Keeps the list of instances in step with what runs on the machine."""

from collections.abc import Sequence

from capacity.units import MIB
from enforcement.agent import processes
from enforcement.agent.clock import Clock
from enforcement.agent.discovery import Discovery
from enforcement.agent.host import Host
from enforcement.agent.instance import Instance
from enforcement.agent.lineage import Past, begin_run, unused
from enforcement.agent.source import GoneError, Source

_MIN_RUN_CPU_SECONDS = 0.1  # more than the last process of a run takes to exit


class Census:
    def __init__(self, discovery: Discovery | None, clock: Clock, host: Host, pasts: dict[str, Past]) -> None:
        self._discovery, self._clock, self._host = discovery, clock, host
        self._pasts = pasts
        self._process_table = processes.ProcessTable()
        self._scanned_at = 0.0
        self.instances: dict[str, Instance] = {}  # by place

    def scan(self) -> list[Instance]:
        """Returns the new instances, and marks those whose source is no longer there."""
        now = self._clock.uptime()
        sources: list[Source] = [*self._discovery.scan()] if self._discovery else []
        new = self._admit_all(sources)
        has_cgroup_tasks = any(source.place in self.instances for source in sources)
        if not has_cgroup_tasks and not (self._discovery and self._discovery.globs):
            groups = self._process_table.scan()
            new += self._admit_all(groups)
            sources += groups
        places = {source.place for source in sources}
        for place in self.instances.keys() - places:
            self.instances[place].has_ended = self.instances[place].is_gone = True
        self._pasts = {place: past for place, past in self._pasts.items() if place in places}
        self._scanned_at = now
        return new

    def retire(self, instance: Instance) -> None:
        self._pasts[instance.source.place] = instance.past()
        del self.instances[instance.source.place]
        instance.source.close()

    def pasts(self) -> dict[str, Past]:
        return self._pasts | {place: instance.past() for place, instance in self.instances.items()}

    def _admit_all(self, sources: Sequence[Source]) -> list[Instance]:
        new = []
        for source in sources:
            if source.place in self.instances:
                continue
            try:
                if instance := self._admit(source):
                    self.instances[source.place] = instance
                    new.append(instance)
            except GoneError:
                source.close()
        return new

    def _admit(self, source: Source) -> Instance | None:
        now, past = self._clock.uptime(), self._pasts.get(source.place)
        # Read before the members, so that a task that is just starting is not taken for one that has come and gone.
        vacant = _as_it_stands(source, now)
        if members := source.members():
            run = begin_run(source, processes.oldest(members), past, now, self._scanned_at)
            return Instance(source, members, run, self._clock, self._host)
        self._pasts[source.place] = vacant
        if past is None and self._scanned_at:
            past = unused(self._scanned_at)
        if past and _was_used_between(past, vacant):
            run = begin_run(source, None, past, now, self._scanned_at)
            return Instance(source, set(), run, self._clock, self._host)
        return None


def _as_it_stands(source: Source, now: float) -> Past:
    cpu_seconds = source.current_cpu_seconds()
    mark = None if cpu_seconds is None else (cpu_seconds, now)
    return Past(now, source.oom_kills(), source.current_peak_bytes(), freed_bytes=source.freed_bytes(), cpu_mark=mark)


def _was_used_between(before: Past, after: Past) -> bool:
    """A short job, or a task that is killed as it starts, can come and go between two scans."""
    was_killed = before.oom_kills is not None and (after.oom_kills or 0) > before.oom_kills
    has_grown = before.peak_bytes is not None and (after.peak_bytes or 0) > before.peak_bytes + MIB
    cpu_seconds = after.cpu_mark[0] - before.cpu_mark[0] if before.cpu_mark and after.cpu_mark else 0
    return was_killed or has_grown or cpu_seconds > _MIN_RUN_CPU_SECONDS
