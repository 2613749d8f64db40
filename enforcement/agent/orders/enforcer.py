"""Does one thing at a time, and the most urgent first: harm, undos, orders, then holds.

While Docker is slow to answer, it sees to the harm and the undos of workloads that have nothing to do with Docker.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from capacity.protocol import Hold, Order, Outcome, Undo
from enforcement.agent.instance import Instance
from enforcement.agent.orders import amounts, boost, claims, undo
from enforcement.agent.orders.decision import is_shrink
from enforcement.agent.orders.edits import ENDED
from enforcement.agent.orders.guard import Guard
from enforcement.agent.orders.holds import Keeper
from enforcement.agent.orders.node import Node
from enforcement.agent.orders.records import Answer, Claim
from enforcement.agent.orders.resize import recover, resize

log = logging.getLogger(__name__)

_OBSERVING = "This node's agent only observes. Start it with --enforce to let it change limits."


class Enforcer:
    def __init__(self, node: Node, is_enforcing: bool) -> None:
        self._node, self._is_enforcing = node, is_enforcing
        self._keeper = Keeper(node)
        self._docker_guard, self._other_guard = (Guard(node, self._keeper.look_again) for _ in range(2))
        self._docker_workloads: set[str] = set()
        self._docker_changes: set[int] = set()
        self._running: dict[str, list[Instance]] = {}
        # Also without --enforce: it only takes back the agent's own writes.
        for write in list(node.records.unfinished):
            recover(node, write)
        self._follow()

    @property
    def has_duties(self) -> bool:
        return bool(self._node.sampler.following.workloads or self._node.records.boosts or self._node.records.undoing)

    def boosted_keys(self) -> set[str]:
        return {each.task_key for each in list(self._node.records.boosts) if each.edits}

    def take_holds(self, holds: Sequence[Hold]) -> None:
        if self._is_enforcing:
            claims.take_holds(self._node, holds)
            self._node.journal.try_to_save()

    def watch(self) -> None:
        node = self._node
        self._follow()
        boost.settle_those_due(node)
        if not self._is_enforcing:
            return
        self._set_docker_apart()
        others = self._guard_others()
        self._running = others | self._docker_guard.look(self._docker_workloads.__contains__, self.waits_for_docker)

    def while_docker_is_slow(self, answer_undos: Callable[[], None]) -> None:
        def meanwhile() -> None:
            self._guard_others()
            answer_undos()

        self._node.docker.meanwhile = meanwhile

    def waits_for_docker(self, change: int) -> bool:
        return change in self._docker_changes

    def keep_holds(self) -> bool:
        """On the instances that `watch` last saw, so that no kill before their start is overlooked."""
        self._set_docker_apart()
        return self._is_enforcing and self._keeper.keep(self._running)

    def stop(self) -> None:
        """No agent may come to end a boost. One that does begins it again."""
        boost.settle(self._node, lambda _: True)

    def has_answered(self, order: Order) -> bool:
        return self._node.journal.outcome(order) is not None

    def undo(self, request: Undo) -> Outcome:
        undoing = undo.begin(self._node, request.change)
        if not self._is_enforcing and any(edit.change == request.change for edit in self._node.records.edits):
            self._node.records.undoing.remove(undoing)
            self._node.journal.try_to_save()
            return Outcome(request.id, "refused", _OBSERVING)
        self._keeper.look_again()
        return undo.carry_out(self._node, undoing, request.id)

    def carry_out(self, order: Order) -> Outcome:
        node, wanted = self._node, amounts.of_values(order.values)
        instance = node.sampler.find(order.task_key)
        limits = instance.limits if instance else None
        if recorded := node.journal.outcome(order):
            return replace(recorded, after=recorded.after or limits)
        claim = self._claim(order, instance.workload if instance else order.task_key)
        reason = self._objection(order, claim, instance) if instance else ENDED
        if instance and not reason:
            self._set_docker_apart(claim if instance.kind == "container" else None)
            outcome = resize(node, instance, wanted, claim, order)
            self._keeper.look_again()
        else:
            outcome = Outcome(order.id, "refused", reason, limits, limits)
            node.records.answers.append(Answer(order, outcome))
            node.journal.try_to_save()
        what = amounts.describe(wanted)
        log.info("Order %d, %s for %r: %s. %s", order.id, what, claim.workload, outcome.result, outcome.reason)
        return outcome

    def _claim(self, order: Order, workload: str) -> Claim:
        claim = self._node.journal.claim(order.change, workload) or Claim(order.change, workload)
        return replace(claim, watch=None if claim.is_superseded else order.watch or claim.watch)

    def _objection(self, order: Order, claim: Claim, instance: Instance) -> str:
        if not self._is_enforcing:
            return _OBSERVING
        if order.change in self._node.records.undone:
            return "This change has been undone on this node."
        limit = order.values.memory_max_bytes
        if claim.oom_kills and limit and is_shrink(limit, instance.limits.memory_limit_bytes):
            return claims.KILLED_SINCE
        return ""

    def _set_docker_apart(self, ordered: Claim | None = None) -> None:
        """Before any call to Docker, so that nothing that is done meanwhile touches what the call is about."""
        workloads, changes = ({ordered.workload}, {ordered.change}) if ordered else (set(), set())
        workloads |= {each.workload for group in self._running.values() for each in group if each.kind == "container"}
        self._docker_workloads, self._docker_changes = claims.tied_to_docker(self._node, workloads, changes)

    def _guard_others(self) -> dict[str, list[Instance]]:
        return self._other_guard.look(
            lambda workload: workload not in self._docker_workloads, lambda change: not self.waits_for_docker(change)
        )

    def _follow(self) -> None:
        self._node.sampler.following.workloads = claims.followed(self._node) if self._is_enforcing else set()
