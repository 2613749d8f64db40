"""Gives one instance its values, all or none, from check to read-back."""

from contextlib import suppress
from dataclasses import replace

from capacity.protocol import Order, Outcome
from enforcement.agent.instance import Instance
from enforcement.agent.orders import amounts, boost, checks, claims, decision, edits
from enforcement.agent.orders.amounts import CAP, MEMORY, PROTECTION, WEIGHT, Amounts
from enforcement.agent.orders.edits import reason_for
from enforcement.agent.orders.managers.base import RefusedError
from enforcement.agent.orders.managers.cgroup import CgroupFiles, Place
from enforcement.agent.orders.managers.choice import cgroup_of, choose, open_files
from enforcement.agent.orders.node import Node
from enforcement.agent.orders.promises import promised_bytes
from enforcement.agent.orders.records import Answer, Claim, Write
from enforcement.agent.source import GoneError

TROUBLES = (RefusedError, GoneError, OSError)


def resize(node: Node, instance: Instance, wanted: Amounts, claim: Claim, order: Order | None = None) -> Outcome:
    """`claim` takes effect only if the values do."""
    outcome = Outcome(order.id if order else 0, "refused", before=instance.limits, after=instance.limits)
    try:
        cgroup = cgroup_of(instance)
        with open_files(Place.of(cgroup)) as kernel:
            _check(node, instance, kernel, wanted)
            boost.settle(node, lambda edit: edit.place == kernel.place)  # or it would pass for the old values
            outcome.before = outcome.after = cgroup.limits()
            write = _plan(node, instance, kernel, wanted, claim)
            write.order = order
            if order or instance.key not in claim.settled:  # else it only goes back to the change's values
                write.claim = _claimed(node, claim, instance, wanted, amounts.of_limits(outcome.before))
            _begin(node, write)
            _carry_out(node, instance, kernel, wanted, write, outcome)
    except TROUBLES as error:
        outcome.reason = reason_for(error)
    if order:
        node.records.answers.append(Answer(order, outcome))
    node.journal.try_to_save()
    node.sampler.reread_limits(instance.key)
    return outcome


def recover(node: Node, write: Write) -> None:
    """Cleans up after an agent that stopped during a write, without carrying that write any further."""
    outcome = Outcome(write.order.id if write.order else 0, "failed", "The agent was stopped during the change.")
    try:
        for edit in write.edits[:1]:
            if edit.place.now() == edit.place:
                with open_files(edit.place) as kernel:
                    edits.restore_bystanders(kernel, write.bystanders)
        if all(edits.is_in_force(edit, node.docker) for edit in write.edits):
            outcome.result = "applied"
    except TROUBLES as error:
        outcome.reason += f" {reason_for(error)}"
    _conclude(node, write, outcome)
    if write.order:
        node.records.answers.append(Answer(write.order, outcome))
    node.journal.try_to_save()


def _check(node: Node, instance: Instance, kernel: CgroupFiles, wanted: Amounts) -> None:
    host, cgroup = node.host, cgroup_of(instance)
    if reason := decision.out_of_bounds(wanted, node_memory_bytes=host.memory_bytes, node_cpu_cores=host.cpu_cores):
        raise RefusedError(reason)
    if limit := int(wanted.get(MEMORY, 0)):
        checks.check_grow(kernel, limit, promised_bytes(node))
        checks.check_shrink(kernel, limit)
    members = cgroup.members()
    if not members or (instance.kind == "cgroup" and members.isdisjoint(instance.members)):
        raise GoneError


def _plan(node: Node, instance: Instance, kernel: CgroupFiles, wanted: Amounts, claim: Claim) -> Write:
    managers = choose(list(wanted), instance, kernel, node.docker)
    found, limits = kernel.read(), cgroup_of(instance).limits()
    settings = {manager: manager.read() for manager in managers.values()}
    write = Write([], claim, bystanders={name: found[name] for name in kernel.bystanders if name in found})
    for field, manager in managers.items():
        if manager is kernel and field in (WEIGHT, CAP) and limits.cpu_weight is None:
            raise RefusedError("The task is under no CPU controller.")
        limit = manager.limit_bytes(settings[manager])
        if MEMORY not in wanted and limit and decision.is_shrink(amounts.whole_pages(limit), kernel.limit_bytes(found)):
            raise RefusedError(
                f"The memory limit was raised behind {manager.kind}, and any write would lower it again."
            )
        subject = claim.change, claim.workload, field, wanted[field]
        write.edits.append(edits.plan(*subject, manager, kernel.place, settings[manager]))
        if field == MEMORY and manager is not kernel:
            write.scaffold.append(edits.plan(*subject, kernel, kernel.place, found))
    return write


def _claimed(node: Node, claim: Claim, instance: Instance, wanted: Amounts, before: Amounts) -> Claim:
    lowered = {field for field in wanted if amounts.is_lower(field, wanted[field], before[field])}
    return replace(
        claim,
        watched_since=claim.watched_since or node.now(),
        lowers_memory=claim.lowers_memory or bool(lowered & {MEMORY, PROTECTION}),
        lowers_cpu=claim.lowers_cpu or bool(lowered & {WEIGHT, CAP}),
        settled=[*filter(node.sampler.find, claim.settled), instance.key],
        versions=list({*claim.versions, instance.version}),
    )


def _begin(node: Node, write: Write) -> None:
    node.sampler.following.workloads |= {write.claim.workload}
    node.records.unfinished.append(write)
    try:
        node.journal.save()
    except OSError as error:
        node.records.unfinished.remove(write)
        raise RefusedError(f"The agent cannot save the old values: {error.strerror}.") from error


def _carry_out(
    node: Node, instance: Instance, kernel: CgroupFiles, wanted: Amounts, write: Write, outcome: Outcome
) -> None:
    cgroup = cgroup_of(instance)
    try:
        for group in edits.by_manager(write.edits):
            with edits.opened(group[0], node.docker) as (manager, running):
                settings = {name: value for edit in group for name, value in edit.new.items()}
                edits.write(manager, running, settings, manager.read())
        found = amounts.of_limits(cgroup.limits())
        if wrong := amounts.differing(wanted, found):
            raise RefusedError(f"The kernel reads back {amounts.describe({each: found[each] for each in wrong})}.")
        outcome.result, outcome.reason = "applied", checks.protection_note(kernel, wanted.get(PROTECTION, 0))
    except TROUBLES as error:
        outcome.result = "refused" if isinstance(error, RefusedError) else "failed"
        outcome.reason = reason_for(error)
    _conclude(node, write, outcome)
    outcome.after = None
    with suppress(GoneError):
        outcome.after = cgroup.limits()


def _conclude(node: Node, write: Write, outcome: Outcome) -> None:
    """What cannot be taken back at once is kept like a change that was made, to be watched and undone."""
    is_kept = outcome.result == "applied"
    if not is_kept:
        try:
            for group in [*edits.by_manager(write.edits), *edits.by_manager(write.scaffold)]:
                edits.put_back(group, node.docker)
        except TROUBLES as error:
            is_kept, outcome.result = True, "failed"
            outcome.reason += f" Not all is as it was: {reason_for(error)}"
    if is_kept:
        claims.commit(node, write)
    node.records.unfinished.remove(write)
