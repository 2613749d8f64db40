import gzip
import time
from dataclasses import replace

import pytest
from django.test import Client

from capacity import protocol
from capacity.history.models import Upload
from capacity.history.reading import use_between
from capacity.protocol import Batch, Sample, Track
from capacity.units import DAY, GIB
from tests.support.fake_node import ago, minutes, post
from tests.support.pipeline import summarise_everything


def seconds_on_record(workload):
    return use_between(workload, ago(DAY), ago(-DAY), 60).seconds.sum()


def test_a_repeated_batch_counts_once_before_and_after_compaction(node):
    task, samples = node.start("api"), minutes(ago(1800), 10)
    node.send(task, samples, key="k")
    node.send(task, samples, key="k")
    assert Upload.objects.count() == 1
    summarise_everything()
    node.send(task, samples, key="k")
    assert seconds_on_record(node.workload(task)) == 600
    summarise_everything()
    assert seconds_on_record(node.workload(task)) == 600


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ({"cpu_cores": -1}, "cpu_cores of api is -1"),
        ({"cpu_cores": 500}, "cpu_cores of api is 500"),
        ({"memory_peak_bytes": 900 * GIB}, "memory_peak_bytes of api"),
        ({"cpu_throttled_ratio": 1.5}, "cpu_throttled_ratio"),
        ({"seconds": 0}, "seconds of api is 0"),
        ({"time": int(time.time()) + DAY}, "clock"),
        ({"time": 5}, "clock"),
        ({"time": 10**30}, "time"),
        ({"cpu_cores": "much"}, "Expected `float | null`"),
    ],
)
def test_an_invalid_batch_is_refused_with_its_reason_and_blocks_nothing(node, fault, named):
    task = node.start("api")
    bad = Batch("bad", [Track(task, [Sample(ago(120), 60, 0.5)._replace(**fault)])])
    reply = node.report(bad, Batch("good", [Track(task, minutes(ago(60), 1))]))
    [refusal] = reply.refusals
    assert refusal.batch == 0
    assert named in refusal.reason
    assert seconds_on_record(node.workload(task)) == 60
    assert (node.row.refused_batches, node.row.last_refusal) == (1, refusal.reason)


@pytest.mark.parametrize("name", ["", "x" * 256, "a\0b"])
def test_a_name_that_a_database_cannot_hold_is_refused(node, name):
    reply = node.send(replace(node.start("api"), workload=name), minutes(ago(60), 1))
    assert "a workload's name" in reply.refusals[0].reason


@pytest.mark.parametrize(
    "body", [b"", b"plain", gzip.compress(b"{}"), gzip.compress(b"[" * 99999), gzip.compress(b"{}")[:-6]]
)
def test_a_body_that_is_no_report_is_a_400(node, body):
    headers = {"Authorization": f"Bearer {node.secret}"}
    response = Client().post(protocol.REPORT_PATH, body, "application/json", headers=headers)
    assert response.status_code == 400
    assert "not a valid message" in response.json()["detail"]


def test_a_body_that_unpacks_to_too_much_is_a_400(node):
    response = post(protocol.REPORT_PATH, node.secret, "x" * protocol.MAX_REPORT_BYTES)
    assert response.status_code == 400
    assert "unpacks to more" in response.json()["detail"]


def test_an_ordinary_report_costs_the_same_few_queries_for_any_number_of_tasks(node, django_assert_max_num_queries):
    tasks = [node.start(f"w{number}") for number in range(30)]
    with django_assert_max_num_queries(8):
        node.report(Batch("k", [Track(task, minutes(ago(60), 1)) for task in tasks]))
