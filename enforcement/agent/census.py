"""Keeps the list of instances in step with what runs on the machine."""

from collections.abc import Sequence

from capacity.units import MIB
from enforcement.agent import processes
from enforcement.agent.clock import Clock
from enforcement.agent.discovery import Discovery
from enforcement.agent.host import Host
from enforcement.agent.instance import Instance
from enforcement.agent.lineage import Past, begin_run
from enforcement.agent.source import GoneError, Source


class Census:
    def __init__(self, discovery: Discovery | None, clock: Clock, host: Host, pasts: dict[str, Past]) -> None:
        self._discovery, self._clock, self._host = discovery, clock, host
        self._pasts = pasts
        self._process_table = processes.ProcessTable()
        self._has_scanned = False
        self.instances: dict[str, Instance] = {}  # by place

    def scan(self) -> list[Instance]:
        """Returns the new instances, and marks those whose source is no longer there."""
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
        self._has_scanned = True
        return new

    def retire(self, instance: Instance) -> None:
        self._pasts[instance.source.place] = instance.past(self._clock.uptime())
        del self.instances[instance.source.place]
        instance.source.close()

    def pasts(self) -> dict[str, Past]:
        now = self._clock.uptime()
        return self._pasts | {place: instance.past(now) for place, instance in self.instances.items()}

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
        vacant = Past(now, source.oom_kills(), source.current_peak_bytes())
        if members := source.members():
            run = begin_run(source, processes.oldest(members), past, now)
            return Instance(source, members, run, self._clock, self._host)
        self._pasts[source.place] = vacant
        if past is None and self._has_scanned:
            past = Past(now, 0, 0)
        if past and _was_used_between(past, vacant):
            return Instance(source, set(), begin_run(source, None, past, now), self._clock, self._host)
        return None


def _was_used_between(before: Past, after: Past) -> bool:
    """A task that is killed as it starts can come and go between two scans."""
    was_killed = before.oom_kills is not None and (after.oom_kills or 0) > before.oom_kills
    return was_killed or (before.peak_bytes is not None and (after.peak_bytes or 0) > before.peak_bytes + MIB)
