"""Which change has the say over a workload, where several have touched it."""

from collections.abc import Sequence

from capacity.protocol import Hold
from enforcement.agent.cgroups.base import Cgroup
from enforcement.agent.instance import Instance
from enforcement.agent.orders import amounts
from enforcement.agent.orders.managers.base import ManagerKind
from enforcement.agent.orders.node import Node
from enforcement.agent.orders.records import Claim, Edit, Write

KILLED_SINCE = "The workload has been killed for lack of memory since the change, so its limit is not lowered again."


def followed(node: Node) -> set[str]:
    return {claim.workload for claim in node.records.claims if claim.hold or claim.watch}


def tied_to_docker(node: Node, containers: set[str], ordered: set[int]) -> tuple[set[str], set[int]]:
    """The workloads and changes that a call to Docker may be about, given the containers and the changes at hand."""
    records = node.records
    workloads = containers | {edit.workload for edit in records.edits if edit.manager == "docker"}
    pairs = {(each.change, each.workload) for each in records.edits}
    pairs |= {(each.change, each.workload) for each in records.claims}
    changes = ordered | {change for change, workload in pairs if workload in workloads}
    return workloads | {workload for change, workload in pairs if change in changes}, changes


def of_workload(node: Node, workload: str) -> list[Claim]:
    return [claim for claim in node.records.claims if claim.workload == workload]


def edits_of(node: Node, claim: Claim) -> list[Edit]:
    return [edit for edit in node.records.edits if (edit.change, edit.workload) == (claim.change, claim.workload)]


def own_values(node: Node, claim: Claim, instance: Instance) -> amounts.Amounts:
    """The values of a claim's hold, less those that a newer change holds or has given this instance."""
    assert claim.hold
    related, taken = of_workload(node, claim.workload), set()
    for newer in related[related.index(claim) + 1 :]:
        taken |= {edit.field for edit in edits_of(node, newer) if _governs(edit, instance)}
        taken |= amounts.of_values(newer.hold.values).keys() if newer.hold else set()
    return {field: amount for field, amount in amounts.of_values(claim.hold.values).items() if field not in taken}


def _governs(edit: Edit, instance: Instance) -> bool:
    source = instance.source
    is_here = isinstance(source, Cgroup) and source.folders["primary"] == edit.place.folders["primary"]
    return is_here and (edit.manager != "cgroup" or edit.place.now() == edit.place)


def commit(node: Node, write: Write) -> None:
    records, claim = node.records, write.claim
    if known := node.journal.claim(claim.change, claim.workload):
        vars(known).update(vars(claim))
    else:
        _add(node, claim)
    records.edits = [edit for edit in records.edits if edit.manager != "cgroup" or edit.place.now() == edit.place]
    for edit in write.edits:
        earlier = next((each for each in edits_of(node, claim) if each.subject == edit.subject), None)
        if earlier:  # an undo goes back to before the change, not to what another writer has set since
            earlier.old, earlier.new, earlier.place = edit.old | earlier.old, earlier.new | edit.new, edit.place
        else:
            records.edits.append(edit)


def forget(node: Node, kind: ManagerKind, name: str) -> None:
    """A container or scope that is gone took its settings along. A service's are back once its file is."""
    if kind == "docker" or name.endswith(".scope"):
        node.records.edits = [edit for edit in node.records.edits if edit.name != name]
        for claim in node.records.claims:
            claim.runs.pop(name, None)


def take_holds(node: Node, holds: Sequence[Hold]) -> None:
    wanted = {(hold.change, hold.workload): hold for hold in holds if hold.change not in node.records.undone}
    for change, workload in wanted:
        if not node.journal.claim(change, workload):
            claim = Claim(change, workload, watched_since=node.now())
            # A change that is watched but not held is still being rolled out, so it is the newer one.
            others = (each for each in of_workload(node, workload) if (each.change, workload) not in wanted)
            _add(node, claim, next((each for each in others if each.watch and not each.hold), None))
    for claim in node.records.claims:
        claim.hold = hold = wanted.get((claim.change, claim.workload))
        if hold:
            claim.versions += [version for version in hold.versions if version not in claim.versions]
            if hold.watch and hold.watch.until > node.now() and not claim.is_superseded:
                claim.watch = hold.watch


def _add(node: Node, claim: Claim, newer: Claim | None = None) -> None:
    claims = node.records.claims
    claims.insert(claims.index(newer) if newer else len(claims), claim)
    for older in of_workload(node, claim.workload)[:-1]:
        older.is_superseded, older.watch = True, None
