"""What a plan counts, from the stored inventory."""

import uuid

import pytest

from capacity.cluster.models import GONE, Allocation, Client, Job, JobTask
from capacity.fleet.workloads import environment_named
from capacity.nomad.specs import job_spec, node_spec
from capacity.packing.scheduler.attributes import attribute_of
from capacity.planning.snapshot import snapshot_of
from capacity.recommendations.models import Recommendation
from capacity.units import GIB, MIB
from tests.capacity.packing.plans import plan
from tests.enforcement.changes.advised import nomad_workload
from tests.labs.nomad.fake_nodes import fake_node
from tests.support.nomad import job, task
from tests.support.pipeline import give_history, steady_history


@pytest.fixture
def clients(db):
    specs = [node_spec(fake_node(name, mib=4096)) for name in "ab"]
    environment = environment_named("default")
    return [Client.objects.create(nomad_id=s["ID"], name=s["Name"], environment=environment, spec=s) for s in specs]


def running(clients, spec, *, held_mib, status="running"):
    facts = {"namespace": "default", "nomad_id": spec["ID"], "type": spec["Type"], "version": 2, "modify_index": 1}
    row = Job.objects.create(**facts, status=status, spec=job_spec(spec))
    held = {"app": {"cpu_mhz": 100, "cores": 0, "memory_mib": held_mib, "memory_max_mib": 0}}
    for client in clients:
        Allocation.objects.create(
            nomad_id=uuid.uuid4(), job=row, group="main", client=client, job_version=1, resources=held
        )


@pytest.mark.parametrize(
    ("spec", "status"),
    [
        (job("odd", task(), task()), "running"),
        (job("odd", group={"Name": "renamed", "Count": 0}), "running"),
        (job("odd", Type="batch"), GONE),
    ],
)
def test_allocations_with_no_readable_job_hold_their_room_and_their_nodes(clients, spec, status):
    running(clients, spec, held_mib=1000, status=status)
    snapshot = snapshot_of(None)
    result = plan(snapshot.fleet, spare_nodes=0)
    assert [node.asked.memory_bytes for node in result.after.nodes] == 2 * [1000 * MIB]
    assert "default/odd/main" in " ".join(snapshot.caveats)


def test_runs_of_a_stopped_periodic_job_count(clients):
    running(clients, job("nightly", task(memory=3000), Type="batch", Stop=True), held_mib=3000)
    assert plan(snapshot_of(None).fleet, spare_nodes=0).draining.nodes == []


@pytest.mark.parametrize(("asked_mib", "fits"), [(2000, True), (3500, False)])
def test_a_deployment_that_waits_for_room_does_not_fit(clients, asked_mib, fits):
    running(clients, job("other", task(memory=1000), count=2), held_mib=1000)
    running(clients, job("web", task(memory=asked_mib), count=2), held_mib=500)
    result = plan(snapshot_of(None).fleet)
    assert (result.fits, [node.asked.memory_bytes for node in result.before.nodes]) == (fits, 2 * [1500 * MIB])


def test_nodes_that_are_down_or_have_no_agent_are_named(clients):
    Client.objects.filter(name="b").update(status="down")
    caveats = " ".join(snapshot_of(None).caveats)
    assert "not ready are left out: b." in caveats
    assert "memory_total_mb" in caveats


@pytest.mark.parametrize(
    ("of_task", "of_job", "limit_mib", "reserved_mib"),
    [
        ({"oversubscribed": True}, {}, 800, 500),
        ({"oversubscribed": True, "secrets_mib": 64}, {}, 800, 564),
        ({}, {}, 800, 800),
        ({"oversubscribed": True, "memory_mib": 300, "memory_max_mib": 2048}, {}, None, 300),
        ({}, {"Type": "batch"}, 800, 2048),
    ],
)
def test_advice_reserves_what_its_change_would(clients, of_task, of_job, limit_mib, reserved_mib):
    workload = nomad_workload("api")
    JobTask.objects.update(**of_task)
    row = Job.objects.get()
    Job.objects.update(spec=job_spec(row.spec | of_job))
    Allocation.objects.create(nomad_id="1", job=row, group="web", client=clients[0], job_version=1, resources={})
    Recommendation.objects.update(memory_bytes=500 * MIB, memory_max_bytes=limit_mib and limit_mib * MIB)
    assert snapshot_of(None).advised[workload.name].memory_mib == reserved_mib


def test_outside_nomad_the_advised_limit_is_the_ask(node):
    give_history(node.workload(node.start("web", limit=2 * GIB)), steady_history(7))
    Recommendation.objects.update(memory_bytes=500 * MIB, memory_max_bytes=800 * MIB)
    assert snapshot_of(None).advised["web"].memory_mib == 800


@pytest.mark.parametrize(("limit", "drained"), [(100 * MIB, 2), (20 * GIB, 0)])
def test_only_a_small_service_on_every_host_goes_with_its_host(make_node, limit, drained):
    for name in "abcd":
        make_node(name).start("web.service", kind="systemd", limit=limit)
    assert len(plan(snapshot_of(None).fleet).draining.nodes) == drained


def test_the_services_of_a_single_host_do_not_survive_it(node):
    node.start("db.service", kind="systemd")
    [loss] = plan(snapshot_of(None).fleet).resilience.nodes
    assert loss.unplaced[0].group == "db.service"


def test_nodes_of_one_name_are_told_apart_but_not_by_a_constraint(clients):
    Client.objects.update(name="worker", spec=clients[0].spec | {"Name": "worker"})
    hosts = snapshot_of(None).fleet.hosts
    assert {host.name for host in hosts} == {f"worker ({client.nomad_id[:8]})" for client in clients}
    assert {attribute_of(host, "${node.unique.name}") for host in hosts} == {"worker"}
