"""One run of a task, from the agent's first look to its end. Times are seconds since boot."""

from capacity.protocol import Limits, Running, Sample, Task, Track
from enforcement.agent import footprint, processes
from enforcement.agent.clock import Clock
from enforcement.agent.host import Host
from enforcement.agent.lineage import Past, cpu_origin
from enforcement.agent.names import valid_name
from enforcement.agent.series import YOUNG_SAMPLE_SECONDS, YOUNG_SECONDS, Series, rounded_cores
from enforcement.agent.source import GoneError, Reading, Source, Spike
from enforcement.agent.uncharged import Uncharged

# How often the member list and the limits are read again with no sign that they have changed.
INSPECTION_SECONDS = 50


class Instance:
    def __init__(self, source: Source, members: set[int], run: Past, clock: Clock, host: Host) -> None:
        assert run.key
        self.source, self.members, self.key = source, members, run.key
        self._run, self._clock, self._host = run, clock, host
        workload, self.kind, version, self.nomad = source.label()
        self.workload, self.version = valid_name(workload), valid_name(version) if version else None
        self._sentinel = min(members, default=0)
        self.has_ended = not members
        self.is_gone = False
        self.unreported_kills = 0
        self._kills, self._parent_kills = run.oom_kills, source.parent_oom_kills()
        self._closed: list[tuple[Limits, list[Sample]]] = []
        second = int(clock.uptime())
        self._uncharged = Uncharged()
        self.limits = source.limits()
        self._first_seen = self._next_inspection = self._next_limits = second
        self.count_kills()
        self._first_look(second)

    def _first_look(self, second: int) -> None:
        source, run, unseen_since = self.source, self._run, int(self._run.seen)
        # Over a longer time, page cache may have come and gone.
        source.open(run.peak_bytes if second - unseen_since < YOUNG_SECONDS else None, run.freed_bytes)
        reading, now = self._corrected(source.read(thorough=True), True, run.seen), self._clock.uptime()
        origin = cpu_origin(run, counter := source.current_cpu_seconds(), self.members, now)
        if not self.members:
            reading = Reading(counter, spike=reading.spike)
        elif reading.cpu_seconds is None:
            origin = None
        self.series = Series(unseen_since if origin else max(second, unseen_since), run.started, self._clock.booted_at)
        self.series.contention_since_last(source.contention(), now)
        if origin:
            self.series.count_cpu_from(*origin)
        elif reading.spike and self.members and unseen_since < second:
            self._keep(_unseen_sample(reading, reading.spike, unseen_since, second))
            reading = reading._replace(spike=None)
        self.series.add(reading, now, second)

    def _corrected(self, reading: Reading, is_inspection: bool, last_seen: float) -> Reading:
        """With the memory that is charged elsewhere, and without the part of a spike that was page cache."""
        if is_inspection and reading.anon_bytes is not None:
            self._uncharged.inspect(self.members, reading.anon_bytes, self._clock.uptime())
        if self._uncharged.is_present:
            reading = self._uncharged.added_to(reading)
        if (spike := reading.spike) and spike.doubtful_bytes:
            huge_bytes = 0 if self.source.counts_huge_faults else self._huge_bytes(spike, last_seen)
            return reading._replace(spike=spike.plus(-max(spike.doubtful_bytes - huge_bytes, 0)))
        return reading

    def _huge_bytes(self, spike: Spike, last_seen: float) -> int:
        """v1 does not count a cgroup's huge pages. The machine's count bounds them, and so do the members' peaks."""
        released = sum(map(footprint.released_bytes, self.members))
        on_machine = self._host.huge_fault_bytes(last_seen)
        if on_machine is None:
            return released
        has_lost_peaks = not self.members or any(map(footprint.hides_peaks, self.members))
        return on_machine if has_lost_peaks and not spike.cache_fell else min(on_machine, released)

    def observe(self, second: int) -> None:
        series = self.series
        is_inspection = second >= series.due and second >= self._next_inspection
        if is_inspection:
            # More often at first, when wrappers hand over to the processes that stay.
            self._next_inspection = second + min(second - self._first_seen, INSPECTION_SECONDS)
        try:
            if (is_inspection or not processes.exists(self._sentinel)) and not self._carries_on():
                return
            reading = self.source.read(is_inspection)
            if is_inspection or reading.spike or self._uncharged.is_present:
                reading = self._corrected(reading, is_inspection, series.last_second)
            now = self._clock.uptime()
            # A process that has died but is not yet reaped still has its PID.
            if 2 * (reading.memory_bytes or 0) < (series.memory_bytes or 0) and not self._carries_on():
                if reading.spike:
                    series.add_spike(reading.spike)
                return
            series.add(reading, now, second)
        except GoneError:
            self.has_ended = self.is_gone = True

    def _carries_on(self) -> bool:
        members = self.source.members()
        # systemd and container runtimes make a new cgroup for each run, and may swap every process within one.
        if members and (self.kind in ("systemd", "container") or not members.isdisjoint(self.members)):
            self.members, self._sentinel = members, min(members)
            return True
        self.has_ended = True
        self.count_kills()
        # A successor's start must not be taken for this run's last moments.
        if self.unreported_kills or not members:
            self._last_look(is_vacant=not members)
        return False

    def _last_look(self, is_vacant: bool) -> None:
        series, now = self.series, self._clock.uptime()
        counter, *_, spike = self._corrected(self.source.read(thorough=True), False, series.last_second)
        if is_vacant and counter and series.cpu_mark and counter > series.cpu_mark[0]:
            series.add(Reading(counter), now, int(now))
        if spike:
            series.add_spike(spike)

    def count_kills(self) -> None:
        try:
            before, self._kills = self._kills, self.source.oom_kills()
        except GoneError:
            self.has_ended = self.is_gone = True
            return
        self._parent_kills = self.source.parent_oom_kills()
        if before is not None and self._kills is not None:
            self.unreported_kills += max(self._kills - before, 0)

    def may_have_been_killed(self) -> bool:
        """For a cgroup that was removed before its own count could be read."""
        if not self.is_gone or self.unreported_kills:
            return False
        parent_kills = self.source.parent_oom_kills()
        if parent_kills is None or self._parent_kills is None:
            return self.limits.memory_limit_bytes is not None
        return parent_kills > self._parent_kills

    @property
    def started(self) -> float:
        return self._first_seen if self._run.started is None else self._run.started

    def fullness(self) -> float:
        limit = self.limits.memory_limit_bytes
        return (self.series.memory_bytes or 0) / limit if limit else 0

    def close_sample(self, reread_limits: bool = False) -> Sample | None:
        now = self._clock.uptime()
        kills, self.unreported_kills = self.unreported_kills, 0
        if kills:
            self._read_limits(now)  # a kill belongs under the limit that caused it
        ratios = self.series.contention_since_last(self.source.contention(), now)
        counted_kills = kills if kills or self._kills is not None else None
        if sample := self.series.close(self._clock.booted_at, self._host.cpu_cores, ratios, counted_kills):
            self._keep(sample)
        if reread_limits or now >= self._next_limits:
            self._read_limits(now)
        return sample

    def _read_limits(self, now: float) -> None:
        # More often at first, since whatever starts a task often sets its limits just afterwards.
        self._next_limits = int(now) + min((int(now) - self._first_seen) // 4, INSPECTION_SECONDS)
        try:
            self.limits = self.source.limits()
        except GoneError:
            return  # the next reading ends the instance

    def _keep(self, sample: Sample) -> None:
        if not self._closed or self._closed[-1][0] != self.limits:
            self._closed.append((self.limits, []))
        self._closed[-1][1].append(sample)

    def take_tracks(self, booted_at: int) -> list[Track]:
        closed, self._closed = self._closed, []
        peak = self.source.peak_bytes
        own_peak = peak if peak and peak > self._run.inherited_peak_bytes else None
        return [Track(self._task(limits, booted_at), samples, own_peak) for limits, samples in closed]

    def running(self) -> Running:
        cores = rounded_cores(self.series.cpu_cores, self._host.cpu_cores)
        return Running(self._task(self.limits, self._clock.booted_at), cores, self.series.memory_bytes)

    def past(self) -> Past:
        run = Past(self.series.start, cpu_mark=self.series.cpu_mark)
        if not self.has_ended:
            # Not the present: the task may have been replaced since the last reading.
            seen = max(self.series.last_second, self._run.started or 0)
            run = self._run._replace(seen=seen, cpu_mark=None)  # the time in which no agent runs stays a gap
        return run._replace(
            oom_kills=self._kills, peak_bytes=self.source.peak_bytes, freed_bytes=self.source.freed_bytes()
        )

    def _task(self, limits: Limits, booted_at: int) -> Task:
        started_at = None if self._run.started is None else max(int(self._run.started) + booted_at, 0)
        return Task(self.key, self.workload, self.kind, started_at, self.version, limits, self.nomad)


def _unseen_sample(reading: Reading, spike: Spike, start: int, end: int) -> Sample:
    """A spike from before the first look. Its mean is that look's, since the server would put the peak in its place."""
    return Sample(
        start,
        min(end - start, YOUNG_SAMPLE_SECONDS),
        memory_mean_bytes=reading.memory_bytes,
        memory_peak_bytes=max(spike.memory_bytes, reading.memory_bytes or 0),
        memory_anon_bytes=spike.anon_bytes,
    )
