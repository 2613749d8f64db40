"""What agents say of Nomad's tasks, and whom it is filed under."""

import time
import uuid
from dataclasses import replace
from datetime import timedelta

import pytest
from django.db.models import F

from capacity.cluster.models import Client, WaitingTrack
from capacity.cluster.sync import sync
from capacity.fleet.enrolment import revoke_node
from capacity.fleet.models import EnvironmentRule, Instance, Workload
from capacity.fleet.workloads import environment_named
from capacity.history.codec import decode_samples
from capacity.history.compaction import compaction_is_due
from capacity.history.models import Segment, Upload
from capacity.history.reading import unsummarised_samples
from capacity.nomad.client import path
from capacity.protocol import ATTENTIVE_REPORT_SECONDS, REPORT_SECONDS, Limits, NomadTask, Running, Task
from capacity.recommendations.totals import environment_totals
from capacity.sizing.samples import merge
from capacity.units import MIB
from tests.labs.nomad.fake_nodes import fake_node
from tests.support.fake_node import ago, minutes
from tests.support.nomad import job, task
from tests.support.pipeline import summarise_everything

LAB = {"clients": 0}


@pytest.fixture
def allocation(connected, place):
    """On a node of its own, and not synced yet."""
    connected.add_fake_nodes([fake_node(place, place, Meta={"rack": "7"})])
    return connected.run(job(place, task(cpu=1250, memory=256), Datacenters=[place]), "pending")[0]


def start(node, allocation_id, limit=256 * MIB):
    claim, limits = NomadTask(allocation_id, "app"), Limits(memory_limit_bytes=limit)
    started = Task(uuid.uuid4().hex, f"app-{allocation_id}", "cgroup", int(time.time()), limits=limits, nomad=claim)
    node.running[started.key] = Running(started, 0.1, 50 * MIB)
    return started


def stored(name):
    blobs = Segment.objects.filter(series__workload__name=name).values_list("blob", flat=True)
    return merge([decode_samples(blob) for blob in blobs])


def test_samples_wait_for_a_sync_and_block_nothing(allocation, node, place):
    name, plain, claimed = f"default/{place}/main/app", node.start("plain"), start(node, allocation["ID"], 200 * MIB)
    assert node.send(claimed, minutes(ago(600), 3)).report_seconds == ATTENTIVE_REPORT_SECONDS
    node.send(plain, minutes(ago(600), 2))
    summarise_everything()
    assert (len(stored("plain")), Upload.objects.count(), compaction_is_due()) == (2, 0, False)
    WaitingTrack.objects.update(received_at=F("received_at") - timedelta(days=2))  # a long outage
    summarise_everything()
    assert list(Workload.objects.values_list("name", flat=True)) == ["plain"]

    sync()
    assert node.send(claimed, minutes(ago(300), 1)).report_seconds == REPORT_SECONDS
    workload = Workload.objects.get(name=name)
    assert len(unsummarised_samples(workload)) == 4
    assert (workload.kind, workload.instance_count, workload.memory_limit_bytes) == ("nomad", 1, 256 * MIB)
    assert workload.instances.get().label == f"app-{allocation['ID']}"

    summarise_everything()
    samples = stored(name)
    asks = [set(samples.column(each)) for each in ("cpu_ask_cores", "memory_ask_bytes", "memory_limit_bytes")]
    assert (len(samples), asks) == (4, [{0.5}, {256 * MIB}, {200 * MIB}])
    assert samples.runs[0].version == workload.job_task.job.task_versions["main"]["app"]
    assert not WaitingTrack.objects.exists()


def test_an_allocation_that_nomad_never_shows_keeps_the_agents_name(connected, node):
    claimed = start(node, str(uuid.uuid4()))
    node.send(claimed, minutes(ago(600), 3))
    sync()
    summarise_everything()
    assert len(stored(claimed.workload)) == 0

    WaitingTrack.objects.update(received_at=F("received_at") - timedelta(minutes=11))
    assert compaction_is_due()
    summarise_everything()
    assert len(stored(claimed.workload)) == 3


def test_a_node_reports_only_for_its_own_client(connected, allocation, make_node, place, cast):
    connected.add_fake_nodes([fake_node("other", f"{place}-2")])
    other = connected.run(job(f"{place}-2", Datacenters=[f"{place}-2"]), "pending")[0]
    sync()
    name, owner, stranger = f"default/{place}/main/app", make_node("owner"), make_node("stranger")
    owner.send(start(owner, allocation["ID"]), minutes(ago(600), 1))
    stranger.send(start(stranger, allocation["ID"]), minutes(ago(600), 2))
    stranger.send(stranger.start(name), minutes(ago(600), 4))
    owner.send(start(owner, other["ID"]), minutes(ago(600), 8))
    assert len(unsummarised_samples(Workload.objects.get(name=name))) == 1
    summarise_everything()

    assert [len(stored(each)) for each in (name, f"default/{place}-2/main/app", f"{name} (cgroup)")] == [1, 0, 4]
    assert Instance.objects.get(workload__name=name).node == owner.row
    assert Client.objects.get(agent__isnull=False).name == place

    revoke_node(cast["admin"], owner.row)
    stranger.report()
    assert Client.objects.get(name=place).agent == stranger.row


def test_late_samples_are_filed_after_their_client_has_gone(connected, allocation, node, place):
    sync()
    claimed = start(node, allocation["ID"])
    node.report()
    connected.admin.post(path("node", allocation["NodeID"], "purge"))
    sync()
    assert not Client.objects.filter(name=place).exists()

    node.send(claimed, minutes(ago(600), 3))
    summarise_everything()
    assert len(stored(f"default/{place}/main/app")) == 3


def test_an_agent_and_its_client_are_one_node(allocation, make_node, place):
    qa = environment_named("qa")
    EnvironmentRule.objects.create(environment=qa, position=0, datacenter=place, label="rack=8")
    sync()
    node = make_node("n1", labels={"rack": "8"}, cpu_cores=6)
    start(node, allocation["ID"])
    node.report()
    sync()

    assert node.row.environment == Client.objects.get(name=place).environment == qa
    totals = next(each for each in environment_totals() if each.name == "qa")
    assert (totals.node_count, totals.cpu_cores.capacity, totals.cpu_cores.asked) == (1, 6, 0.5)


def test_the_three_asks_stand_side_by_side(connected, allocation, node, place, api, signed_in):
    sync()
    claimed = start(node, allocation["ID"])
    node.report()
    workload = node.workload(claimed)

    def flags():
        shown = api("viewer").get(f"/api/v1/workloads/{workload.pk}/").json()
        assert (shown["memory_class"], shown["cpu_meaning"]) == ("guaranteed", "guarantee")
        rows = shown["nomad"]["asks"]
        return rows[0], {(row["name"], flag) for row in rows for flag in row if row[flag] is True}

    assert flags()[1] == set()

    node.running[claimed.key].task = replace(claimed, limits=Limits(memory_limit_bytes=200 * MIB, cpu_weight=900))
    node.report()
    connected.submit(job(place, task(cpu=1250, memory=99_999), Datacenters=[place]))  # fits nowhere
    sync()
    limit, found = flags()
    values = (limit["job"], limit["allocations"][0]["value"], limit["kernel"][0]["value"])
    assert values == (99_999 * MIB, 256 * MIB, 200 * MIB)
    assert found == {
        ("memory_limit_bytes", "allocations_differ"),
        ("memory_ask_bytes", "allocations_differ"),
        ("memory_limit_bytes", "kernel_differs"),
        ("cpu_ask_cores", "kernel_differs"),
    }
    page = signed_in("viewer").get(f"/workloads/{workload.pk}/").text
    assert "The kernel differs" in page
    assert "Allocations differ" in page
