"""A simulated node. It says what a real agent says, and refuses a limit as a real agent does."""

import uuid
from dataclasses import replace

import numpy as np

from capacity.protocol import (
    ORDER_FORMAT,
    Batch,
    Limits,
    Order,
    Outcome,
    Reply,
    Report,
    Running,
    Sample,
    Status,
    Track,
    Undo,
)
from enforcement.agent import VERSION
from enforcement.agent.orders.decision import refusal
from enforcement.changes.numbers import READ_BACK
from enforcement.demo.fleet import Fleet, Machine


class SimulatedNode:
    def __init__(self, machine: Machine, fleet: Fleet, epoch: int) -> None:
        self.machine = machine
        self.replicas = {
            service.name: (service, service.nodes.index(machine.name))
            for service in fleet.services
            if machine.name in service.nodes
        }
        self.reported_until = epoch
        self.running: dict[str, Running] = {}
        self.outcomes: dict[int, Outcome] = {}
        self.replaced: dict[int, tuple[str, Limits]] = {}  # by change
        self.random = np.random.default_rng()

    def report(self, now: int) -> Report:
        """Its use since the last report."""
        tracks = [track for name in self.replicas if (track := self._track(name, now))]
        latest = [track.samples[0] for track in tracks]
        self.running = {
            track.task.key: Running(track.task, sample.cpu_cores, sample.memory_mean_bytes)
            for track, sample in zip(tracks, latest, strict=True)
        }
        cpu = self.machine.system_cores + sum(sample.cpu_cores or 0 for sample in latest)
        memory = self.machine.system_bytes + sum(sample.memory_mean_bytes or 0 for sample in latest)
        host = Sample(self.reported_until, max(1, now - self.reported_until), cpu, cpu, memory, memory)
        self.reported_until = now
        status = Status(
            self.machine.cpu_cores,
            self.machine.memory_bytes,
            list(self.running.values()),
            cpu,
            memory,
            cgroup_version=2,
            enforcing=True,
            agent_version=VERSION,
            labels={"environment": self.machine.environment, **self.machine.labels},
            outcomes=list(self.outcomes.values()),
            order_format=ORDER_FORMAT,
        )
        return Report(status, [Batch(uuid.uuid4().hex, tracks, [host])])

    def take(self, reply: Reply) -> None:
        outcomes = [self.outcomes.get(order.id) or self._carry_out(order) for order in reply.orders]
        self.outcomes = {outcome.order: outcome for outcome in [*outcomes, *map(self._undo, reply.undos)]}

    def _track(self, name: str, now: int) -> Track | None:
        service, replica = self.replicas[name]
        started_at = service.starts(replica, now)[-1]
        if service.end_of(started_at) <= now:
            return None
        since = max(started_at, self.reported_until)
        seconds = max(1, now - since)
        time, age, length = np.array([[since], [since - started_at], [seconds]])
        use = service.use(replica, time, age, length, self.random)
        values = {name: float(value[0]) if name.startswith("cpu") else int(value[0]) for name, value in use.items()}
        return Track(
            service.task(replica, started_at),
            [Sample._make(map((values | {"time": since, "seconds": seconds}).get, Sample._fields))],
        )

    def _carry_out(self, order: Order) -> Outcome:
        if not (running := self.running.get(order.task_key)):
            return Outcome(order.id, "refused", "The task has ended.")
        name, before, limit = running.task.workload, running.task.limits, order.values.memory_max_bytes
        facts = {"held_bytes": running.memory_bytes or 0, "node_memory_bytes": self.machine.memory_bytes}
        if limit and (reason := refusal(limit, current_limit_bytes=before.memory_limit_bytes, **facts)):
            return Outcome(order.id, "refused", reason, before, before)
        after = replace(before, **{READ_BACK[number]: value for number, value in vars(order.values).items() if value})
        self.replaced.setdefault(order.change, (name, before))
        self._set_limits(name, after)
        return Outcome(order.id, "applied", "", before, after)

    def _undo(self, undo: Undo) -> Outcome:
        if replaced := self.replaced.pop(undo.change, None):
            self._set_limits(*replaced)
        return Outcome(undo.id, "applied")

    def _set_limits(self, name: str, limits: Limits) -> None:
        service, replica = self.replicas[name]
        self.replicas[name] = (replace(service, limits=limits), replica)
