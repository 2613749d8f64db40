"""Puts the parts together: sampling on the calling thread, and one thread each for reports and orders."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from capacity.protocol import ORDER_FORMAT, Status
from enforcement.agent import VERSION
from enforcement.agent.client import Client
from enforcement.agent.clock import Clock
from enforcement.agent.desk import MAX_CHANGE_SECONDS, Desk
from enforcement.agent.discovery import Discovery
from enforcement.agent.host import Host
from enforcement.agent.limit_files import LimitFiles
from enforcement.agent.membership import Membership
from enforcement.agent.outbox import Outbox
from enforcement.agent.recorder import Recorder
from enforcement.agent.reporter import Reporter
from enforcement.agent.sampler import Sampler
from enforcement.agent.spool import Spool
from enforcement.agent.uplink import Uplink

if TYPE_CHECKING:
    from enforcement.agent.orders.enforcer import Enforcer

LAST_REPORT_SECONDS = 2
DOCKER_SOCKET = Path("/var/run/docker.sock")


@dataclass(frozen=True)
class Settings:
    name: str
    state_folder: Path
    token: str | None = field(default=None, repr=False)
    labels: dict[str, str] = field(default_factory=dict)
    is_enforcing: bool = False
    is_stand_in: bool = False
    docker_socket: Path = DOCKER_SOCKET
    limits_folder: Path | None = None


class Agent:
    def __init__(self, settings: Settings, client: Client, discovery: Discovery | None) -> None:
        self._settings, self._discovery = settings, discovery
        folder = settings.state_folder
        self._clock, self._host, self._spool = Clock(), Host(), Spool(folder / "spool")
        recorder = Recorder(folder / "instances.json", self._spool)
        self._sampler = Sampler(discovery, self._clock, self._host, recorder.saved_pasts)
        self._record = partial(recorder.record, self._sampler)
        self._outbox, self._journal_path = Outbox(folder / "events.json"), folder / "journal.json"
        # Before anything that may refuse to start, since a change may have been left half made.
        self._desk = Desk(self._make_enforcer, self._journal_path.exists())
        self._limit_files = LimitFiles(settings.limits_folder) if settings.limits_folder else None
        membership = Membership(client, folder / "credential.json", settings.name, settings.token, settings.is_stand_in)
        uplink = Uplink(membership, self._spool)
        self._reporter = Reporter(uplink, self._clock, self._record, self._status, self._desk.submit, self._outbox)
        self._failure: Exception | None = None
        self._is_stopping = False

    def stop(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        self._is_stopping = True

    def run(self) -> None:
        self._tick()
        reporting = self._start(self._reporter.run)
        enforcing = self._start(partial(self._desk.run, self._reporter.deliver))
        try:
            while not self._is_stopping:
                time.sleep(1.001 - self._clock.uptime() % 1)
                self._tick()
        finally:
            self._desk.stop()
            enforcing.join(MAX_CHANGE_SECONDS)
            if self._limit_files:
                self._limit_files.publish([], set(), self._clock.uptime())
        if self._failure:
            raise self._failure
        self._sampler.flush()
        self._record()
        self._reporter.stop()
        reporting.join(LAST_REPORT_SECONDS)

    def _tick(self) -> None:
        self._reporter.tell(self._sampler.tick())
        self._desk.tick()
        if self._limit_files:
            self._limit_files.publish(self._sampler.instances(), self._desk.boosted_keys(), self._clock.uptime())

    def _make_enforcer(self) -> "Enforcer":
        from enforcement.agent.orders import enforcer, journal, node
        from enforcement.agent.orders.managers.docker import Daemon

        records, docker = journal.Journal(self._journal_path), Daemon(self._settings.docker_socket)
        parts = node.Node(records, self._outbox, self._sampler, self._host, self._clock, docker)
        return enforcer.Enforcer(parts, self._settings.is_enforcing)

    def _start(self, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                # Half an agent would look alive to its supervisor.
                self._failure = error
                self.stop()

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread

    def _status(self) -> Status:
        cpu_used_cores, memory_used_bytes = self._sampler.host_use()
        return Status(
            cpu_cores=self._host.cpu_cores,
            memory_bytes=self._host.memory_bytes,
            running=self._sampler.running(),
            cpu_used_cores=cpu_used_cores,
            memory_used_bytes=memory_used_bytes,
            cgroup_version=self._discovery.layout.version if self._discovery else None,
            enforcing=self._settings.is_enforcing,
            agent_version=VERSION,
            labels=self._settings.labels,
            dropped_batches=self._spool.dropped,
            order_format=ORDER_FORMAT,
        )
