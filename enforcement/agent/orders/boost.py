"""More room for an instance's first seconds. It goes straight to the cgroup, so that no unit or container keeps it."""

import logging
from collections.abc import Callable

from capacity.protocol import Boost
from capacity.units import HOUR
from enforcement.agent.instance import Instance
from enforcement.agent.orders import amounts, decision, edits
from enforcement.agent.orders.amounts import CAP, MEMORY, PROTECTION
from enforcement.agent.orders.managers.base import RefusedError
from enforcement.agent.orders.managers.cgroup import Place
from enforcement.agent.orders.managers.choice import cgroup_of, open_files
from enforcement.agent.orders.node import Node
from enforcement.agent.orders.records import Boosted, Edit
from enforcement.agent.source import GoneError

log = logging.getLogger(__name__)

MAX_BOOST_SECONDS = HOUR


def give(node: Node, instance: Instance, change: int, boost: Boost) -> None:
    """Does nothing for an instance that has it, or is past its start."""
    left_seconds = instance.started + min(boost.seconds, MAX_BOOST_SECONDS) - node.clock.uptime()
    if left_seconds <= 0 or any(each.task_key == instance.key for each in node.records.boosts):
        return
    boosted = Boosted(instance.key, node.now() + left_seconds)
    node.records.boosts.append(boosted)
    try:
        with open_files(Place.of(cgroup_of(instance))) as kernel:
            found, steady = kernel.read(), amounts.of_limits(instance.source.limits())
            for field, amount in _raised(node, steady, boost).items():
                if kernel.plan(field, amount, found).keys() <= found.keys():
                    subject = change, instance.workload, field, amount
                    boosted.edits.append(edits.plan(*subject, kernel, kernel.place, found))
                    boosted.steady[field] = steady[field]
            node.journal.save()
            kernel.write({name: value for edit in boosted.edits for name, value in edit.new.items()})
    except (RefusedError, GoneError, OSError) as error:
        log.warning("Cannot boost %r. %s", instance.workload, edits.reason_for(error))
    node.sampler.reread_limits(instance.key)


def settle(node: Node, applies_to: Callable[[Edit], bool]) -> None:
    for boosted in [each for each in node.records.boosts if any(map(applies_to, each.edits))]:
        _settle(node, boosted)


def settle_those_due(node: Node) -> None:
    """Also that of an instance that has ended, since the next may run in the same cgroup."""
    for boosted in list(node.records.boosts):
        if node.now() >= boosted.until or not node.sampler.find(boosted.task_key):
            _settle(node, boosted)


def steady_values(node: Node, task_key: str) -> amounts.Amounts:
    """What an instance will settle to, of the values that are boosted."""
    return next((each.steady for each in node.records.boosts if each.task_key == task_key), {})


def _raised(node: Node, steady: amounts.Amounts, boost: Boost) -> amounts.Amounts:
    wanted, host = amounts.of_values(boost.values), node.host
    wanted.pop(MEMORY, None)
    if PROTECTION in wanted and steady[MEMORY]:
        wanted[PROTECTION] = min(wanted[PROTECTION], steady[MEMORY])
    if CAP in wanted:
        wanted[CAP] = min(wanted[CAP], host.cpu_cores)
    if reason := decision.out_of_bounds(wanted, node_memory_bytes=host.memory_bytes, node_cpu_cores=host.cpu_cores):
        raise RefusedError(reason)
    return {field: amount for field, amount in wanted.items() if amounts.is_lower(field, steady[field], amount)}


def _settle(node: Node, boosted: Boosted) -> None:
    try:
        if boosted.edits:
            edits.put_back(boosted.edits, node.docker)
    except (RefusedError, OSError) as error:
        log.warning("Cannot end the boost of %r. %s", boosted.edits[0].workload, edits.reason_for(error))
    node.records.boosts.remove(boosted)
    node.journal.try_to_save()
    node.sampler.reread_limits(boosted.task_key)
