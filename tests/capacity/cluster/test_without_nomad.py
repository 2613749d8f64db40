from dataclasses import replace

import pytest

from capacity.cluster import tasks
from capacity.cluster.models import Cluster
from capacity.cluster.sync import place_clients, sync
from capacity.fleet.classes import cpu_meaning, memory_class
from capacity.fleet.models import Workload
from capacity.history.models import Segment
from capacity.protocol import REPORT_SECONDS, NomadTask
from tests.support.fake_node import ago, minutes
from tests.support.pipeline import summarise_everything


def test_nothing_is_dialled_and_the_agents_name_stands(node, monkeypatch):
    monkeypatch.setattr("capacity.cluster.connection.NomadClient", pytest.fail)
    sync(), place_clients(), tasks.sync_inventory()
    assert not Cluster.objects.exists()

    task = node.start("app-1234")
    node.running[task.key].task = task = replace(task, nomad=NomadTask("1234", "app"), started_at=ago(0))
    assert node.send(task, minutes(ago(600), 3)).report_seconds == REPORT_SECONDS
    summarise_everything()
    assert Segment.objects.filter(series__workload__name="app-1234", series__workload__instance_count=1).exists()


def test_a_bad_address_is_shown(signed_in, settings):
    settings.NOMAD = {"NOMAD_ADDR": "nomad:4646"}
    tasks.sync_inventory()
    assert "NOMAD_ADDR must look like" in signed_in("viewer").get("/").text
    assert Cluster.objects.get().leased_until is None


@pytest.mark.parametrize(
    ("kind", "ask", "classes"),
    [
        ("nomad", (1, None, 5, 5), ("guaranteed", "guarantee")),
        ("nomad", (1, 1, 5, 9), ("burstable", "both")),
        ("nomad", (None, None, 5, None), ("unlimited", "guarantee")),
        ("container", (None, 2, 5, 5), ("guaranteed", "cap")),
        ("systemd", (None, None, None, None), ("unlimited", "neither")),
        ("imported", (None, None, None, None), (None, None)),
    ],
)
def test_what_an_ask_amounts_to(kind, ask, classes):
    names = ("cpu_ask_cores", "cpu_limit_cores", "memory_ask_bytes", "memory_limit_bytes")
    workload = Workload(kind=kind, **dict(zip(names, ask, strict=True)))
    assert (memory_class(workload), cpu_meaning(workload)) == classes
