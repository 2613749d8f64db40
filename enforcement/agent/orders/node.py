"""What the parts of the enforcer share."""

from dataclasses import dataclass

from enforcement.agent.clock import Clock
from enforcement.agent.host import Host
from enforcement.agent.orders.journal import Journal
from enforcement.agent.orders.managers.docker import Daemon
from enforcement.agent.orders.records import Records
from enforcement.agent.outbox import Outbox
from enforcement.agent.sampler import Sampler


@dataclass(frozen=True)
class Node:
    journal: Journal
    outbox: Outbox
    sampler: Sampler
    host: Host
    clock: Clock
    docker: Daemon

    @property
    def records(self) -> Records:
        return self.journal.records

    def now(self) -> float:
        return self.clock.booted_at + self.clock.uptime()
