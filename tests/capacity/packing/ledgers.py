"""Ledgers from nodes and jobs in Nomad's JSON."""

from capacity.packing.from_nomad import groups_of, host_of
from capacity.packing.ledger import Ledger
from tests.labs.nomad.fake_nodes import fake_node


def ledger_of(nodes, *jobs, placement=None):
    """`nodes` may be a number of plain ones."""
    nodes = [fake_node(f"n{number}") for number in range(nodes)] if isinstance(nodes, int) else nodes
    return Ledger([host_of(node) for node in nodes], [group for job in jobs for group in groups_of(job)], placement)
