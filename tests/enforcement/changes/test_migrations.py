from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from capacity.fleet.models import Node, Workload
from capacity.fleet.workloads import environment_named
from capacity.units import GIB, MIB


def migrate(targets=None):
    executor = MigrationExecutor(connection)
    targets = targets or executor.loader.graph.leaf_nodes()
    executor.migrate(targets)
    return executor.loader.project_state(targets).apps


def test_changes_that_release_0_1_stored_open_whole(transactional_db, signed_in, cast):
    old = migrate([("changes", "0001_initial")]).get_model
    try:
        workload = Workload.objects.create(environment=environment_named("qa"), name="web", kind="cgroup")
        people = {"requester_id": cast["requester"].pk, "decider_id": cast["approver"].pk, "decided_at": timezone.now()}
        numbers = {"memory_max_bytes": 512 * MIB, "memory_limits_before": [GIB, None]}
        change = old("changes", "Change").objects.create(
            workload_id=workload.pk, route="live", state="done", **people, **numbers
        )
        facts = {"memory_before_bytes": GIB, "memory_read_back_bytes": 512 * MIB, "state": "applied"}
        node_id = Node.objects.create(name="n1").pk
        old("changes", "Step").objects.create(change=change, node_id=node_id, answered_at=timezone.now(), **facts)
    finally:
        migrate()
    stored = signed_in("viewer").get(f"/api/v1/changes/{change.pk}/").json()
    assert stored == stored | numbers | {"state": "done", "approvers": ["the-approver"]}
    assert stored["steps"][0].items() >= facts.items()
