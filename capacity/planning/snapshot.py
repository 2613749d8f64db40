"""The fleet as it is now, for a plan."""

from capacity.errors import UserError
from capacity.fleet.models import Environment
from capacity.packing.model import Host
from capacity.planning import nomad_fleet, plain_fleet
from capacity.planning.stock import Snapshot


def snapshot_of(environment: Environment | None) -> Snapshot:
    """Where there is Nomad, its nodes alone count, since nothing else can take its allocations."""
    snapshot, others = nomad_fleet.snapshot_of(environment), plain_fleet.nodes_of(environment)
    if not snapshot:
        snapshot = plain_fleet.snapshot_of(others)
    elif count := others.count():
        snapshot.caveats.append(f"Nodes that are no clients of Nomad are left out: {count}.")
    if not snapshot.fleet.hosts:
        raise _no_nodes(environment)
    return snapshot


def hosts_of(environment: Environment | None) -> list[Host]:
    """Quicker, for what needs no jobs. They have not been told what their systems use."""
    if hosts := nomad_fleet.hosts_of(environment) or plain_fleet.hosts_of(plain_fleet.nodes_of(environment)):
        return [*hosts.values()]
    raise _no_nodes(environment)


def _no_nodes(environment: Environment | None) -> UserError:
    return UserError(f"{environment or 'The fleet'} has no nodes, so there is nothing to plan. Add a node first.")
