import time

import pytest

from capacity.fleet.workloads import workload_for_import
from capacity.units import DAY, HOUR, MIB
from tests.support.fake_node import ago, minutes
from tests.support.pipeline import give_history, steady_history


@pytest.fixture
def chart(signed_in):
    client = signed_in("viewer")
    return lambda workload, **query: client.get(f"/workloads/{workload.pk}/chart/", query).json()


def imported(days, **history):
    workload = workload_for_import("imported", None)
    give_history(workload, steady_history(days, **history))
    return workload


def test_a_task_of_forty_seconds_fills_the_default_window(chart, node):
    started_at = int(time.time()) - 40
    task = node.start("young", started_at=started_at)
    node.send(task, minutes(started_at, 2, memory=900 * MIB, seconds=5) + minutes(started_at + 10, 6, seconds=5))
    data = chart(node.workload(task))
    assert (data["step_seconds"], data["end"] - data["start"]) == (5, 120)
    assert data["columns"]["memory_peak_bytes"] == [900 * MIB] * 2 + [100 * MIB] * 6


def test_a_long_history_shows_its_last_week(chart):
    data = chart(imported(10, ended_ago=0))
    assert data["end"] - data["start"] == 7 * DAY
    assert not data["ended"]


@pytest.mark.parametrize("name", ["", "1h"])
def test_history_that_ended_long_ago_is_still_drawn(chart, name):
    data = chart(imported(1, ended_ago=9 * DAY), range=name)
    assert data["ended"]
    assert data["end"] == pytest.approx(ago(9 * DAY), abs=60)
    assert len(data["time"]) >= 12


def test_a_zoom_is_finer_and_reaches_both_edges(chart):
    workload, start = imported(10), ago(2 * DAY) + 7
    data = chart(workload, start=start, end=start + HOUR)
    assert data["step_seconds"] < chart(workload)["step_seconds"]
    assert data["time"][0] <= start < data["time"][1]
    assert data["time"][-2] < start + HOUR <= data["time"][-1]
    assert {len(values) for values in data["columns"].values()} == {len(data["time"])}


@pytest.mark.parametrize("query", [{"range": "x"}, {"start": 9, "end": 1}, {"end": 5}, {"start": 0, "end": 10**30}])
def test_a_mangled_address_gets_the_default_window(chart, query):
    data = chart(imported(1), **query)
    assert data["range"] == ""
    assert data["time"]
