"""Undoes the changes that hurt, for a share of the node's workloads."""

from collections.abc import Callable

from enforcement.agent.instance import Instance
from enforcement.agent.orders import undo
from enforcement.agent.orders.node import Node
from enforcement.agent.orders.watch import Watcher

UNDO_RETRY_SECONDS = 5


class Guard:
    def __init__(self, node: Node, after_undo: Callable[[], None]) -> None:
        self._node, self._after_undo = node, after_undo
        self._watcher = Watcher(node)
        self._retry_at = 0.0

    def look(self, has_workload: Callable[[str], bool], has_change: Callable[[int], bool]) -> dict[str, list[Instance]]:
        """Returns the instances that it saw running."""
        node = self._node
        seen = node.sampler.sightings(has_workload)
        due = [each for each in node.records.undoing if has_change(each.change) and node.now() >= self._retry_at]
        verdicts = self._watcher.look(seen, has_workload)
        for undoing in [*(undo.begin(node, *verdict) for verdict in verdicts.items()), *due]:
            undo.carry_out(node, undoing)
            self._retry_at = node.now() + UNDO_RETRY_SECONDS
            self._after_undo()
        return seen.instances
