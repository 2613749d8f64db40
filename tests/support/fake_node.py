"""A node with no kernel, which speaks to the real agent endpoints through Django's test client."""

import gzip
import time
import uuid
from dataclasses import asdict, replace

import msgspec
from django.test import Client

from capacity import protocol
from capacity.fleet.models import Node, Workload
from capacity.protocol import Batch, Limits, Outcome, Reply, Report, Running, Sample, Status, Task, Track
from capacity.units import GIB, MIB


def post(path, secret, message):
    body = gzip.compress(msgspec.json.encode(message))
    return Client().post(path, body, "application/json", headers={"Authorization": f"Bearer {secret}"})


def minutes(first, count, *, cpu=0.5, memory=100 * MIB, seconds=60, **more):
    """Even samples from the time `first` on."""
    return [Sample(first + seconds * n, seconds, cpu, cpu, memory, memory, **more) for n in range(count)]


def ago(seconds):
    """On a whole minute."""
    return (int(time.time()) - seconds) // 60 * 60


class FakeNode:
    measures_starts = False

    def __init__(self, name, token, **status):
        self.name = name
        self.secret = post(protocol.ENROL_PATH, token, protocol.Enrolment(name)).json()["secret"]
        self.facts = {"cpu_cores": 8, "memory_bytes": 32 * GIB, "enforcing": True, "cgroup_version": 2}
        self.facts |= {"order_format": protocol.ORDER_FORMAT} | status
        self.running, self.written = {}, {}

    @property
    def row(self):
        return Node.objects.get(name=self.name)

    def start(self, name, *, limit=GIB, using=100 * MIB, kind="cgroup", started_at=None):
        """Starts an instance and reports it. Gives its task."""
        task = Task(uuid.uuid4().hex, name, kind, started_at or ago(3600), limits=Limits(memory_limit_bytes=limit))
        self.running[task.key] = Running(task, 0.5, using)
        self.send(task, minutes(task.started_at, 1, memory=using)) if self.measures_starts else self.report()
        return task

    def stop(self, task):
        del self.running[task.key]
        self.report()

    def workload(self, task):
        return Workload.objects.get(instances__key=task.key)

    def send(self, task, samples, key=None):
        return self.report(Batch(key or uuid.uuid4().hex, [Track(task, samples)]))

    def report(self, *batches, outcomes=(), events=()):
        status = Status(running=list(self.running.values()), outcomes=list(outcomes), events=list(events), **self.facts)
        response = post(protocol.REPORT_PATH, self.secret, Report(status, list(batches)))
        assert response.status_code == 200, response.content
        return msgspec.json.decode(response.content, type=Reply)

    def set_limit(self, key, limit):
        self.set_limits(key, memory_limit_bytes=limit)

    def set_limits(self, key, **limits):
        running = self.running[key]
        running.task = replace(running.task, limits=replace(running.task.limits, **limits))

    def obey(self):
        """Fetches its orders and undos and carries them out. Gives how many there were."""
        reply, outcomes = self.report(), []
        for order in reply.orders:
            before = self.running[order.task_key].task.limits
            self.written[order.change, order.task_key] = before
            values = {name.replace("max", "limit"): value for name, value in asdict(order.values).items() if value}
            self.set_limits(order.task_key, **values)
            outcomes.append(Outcome(order.id, "applied", "", before, self.running[order.task_key].task.limits))
        for undo in reply.undos:
            for (change, key), before in self.written.items():
                if change == undo.change and key in self.running:
                    self.set_limits(key, **asdict(before))
            outcomes.append(Outcome(undo.id, "applied"))
        self.report(outcomes=outcomes)
        return len(outcomes)
