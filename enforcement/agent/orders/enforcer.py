"""The thread that takes orders one at a time. A write can block, and must not hold up sampling."""

import logging
import queue
from collections.abc import Callable

from capacity.protocol import Order, Outcome
from capacity.units import format_bytes
from enforcement.agent.cgroups.base import Cgroup
from enforcement.agent.host import Host
from enforcement.agent.instance import Instance
from enforcement.agent.orders.controls import RefusedError
from enforcement.agent.orders.journal import Journal
from enforcement.agent.orders.resize import ENDED, recover, resize
from enforcement.agent.sampler import Sampler
from enforcement.agent.source import GoneError

log = logging.getLogger(__name__)


class Enforcer:
    def __init__(self, journal: Journal, sampler: Sampler, host: Host, is_enforcing: bool) -> None:
        self._journal, self._sampler, self._host, self._is_enforcing = journal, sampler, host, is_enforcing
        self._queue: queue.SimpleQueue[Order | None] = queue.SimpleQueue()
        self._waiting: set[Order] = set()
        self._is_stopping = False

    def submit(self, order: Order) -> None:
        if order not in self._waiting:
            self._waiting.add(order)
            self._queue.put(order)

    def stop(self) -> None:
        self._is_stopping = True
        self._queue.put(None)

    def run(self, deliver: Callable[[Outcome, bool], None]) -> None:
        while (order := self._queue.get()) and not self._is_stopping:
            is_repeat = self._journal.outcome(order) is not None
            deliver(self.carry_out(order), is_repeat)
            self._waiting.discard(order)

    def carry_out(self, order: Order) -> Outcome:
        if recorded := self._journal.outcome(order):
            return recorded
        instance = self._sampler.find(order.task_key)
        outcome = self._attempt(order, instance)
        self._sampler.reread_limits(order.task_key)
        if outcome.result == "refused" and instance:
            outcome.before = outcome.after = instance.limits
        self._finish(order, outcome, instance.workload if instance else order.task_key)
        return outcome

    def recover(self) -> None:
        """Also without --enforce: it only takes back the agent's own writes."""
        for entry in self._journal.unfinished():
            self._finish(entry.order, recover(entry), entry.folder)

    def _finish(self, order: Order, outcome: Outcome, subject: str) -> None:
        self._journal.finish(order, outcome)
        limit = format_bytes(order.values.memory_max_bytes or 0)
        log.info("Order %d, a limit of %s for %r: %s. %s", order.id, limit, subject, outcome.result, outcome.reason)

    def _attempt(self, order: Order, instance: Instance | None) -> Outcome:
        try:
            if not self._is_enforcing:
                raise RefusedError("This node's agent only observes. Start it with --enforce to let it change limits.")
            if instance is None:
                raise GoneError
            return resize(order, _plain_cgroup(instance), instance.members, self._host.memory_bytes, self._journal)
        except RefusedError as error:
            return Outcome(order.id, "refused", str(error))
        except GoneError:
            return Outcome(order.id, "refused", ENDED)
        except OSError as error:
            return Outcome(order.id, "refused", f"The agent cannot read the cgroup: {error.strerror}.")


def _plain_cgroup(instance: Instance) -> Cgroup:
    source = instance.source
    rule = "The agent changes only plain cgroups named by --cgroups"
    if not isinstance(source, Cgroup):
        raise RefusedError(f"{rule}, and these processes are not watched through a cgroup.")
    if instance.kind == "container":
        raise RefusedError(f"{rule}. This is a container, whose runtime would undo the write.")
    if source.path.endswith((".service", ".slice", ".scope")):
        raise RefusedError(f"{rule}. This is a systemd unit, and systemd would undo the write.")
    return source
