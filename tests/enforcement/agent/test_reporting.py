import json
import math
import time

import pytest

from capacity.errors import UserError
from capacity.protocol import Batch, Sample, Status, Task, Track
from enforcement.agent import wire
from enforcement.agent.client import Client, ServerError
from enforcement.agent.membership import GRACE_SECONDS, DisplacedError, Membership, UndecidedError
from enforcement.agent.schedule import Schedule
from enforcement.agent.spool import Spool
from enforcement.agent.uplink import REST_SECONDS, Uplink
from tests.enforcement.agent.receiver import TOKEN

STATUS = Status(2, 2**30, [])


@pytest.fixture
def join(server, tmp_path):
    def join(token=TOKEN, url=server.url, is_stand_in=False):
        return Membership(Client(url), tmp_path / "credential.json", "n1", token, is_stand_in)

    return join


@pytest.fixture
def skip_time(monkeypatch):
    return lambda seconds: monkeypatch.setattr(time, "monotonic", lambda now=time.monotonic: now() + seconds)


def take_the_name(server):
    server.secret = "another agent's"
    server.intercept = lambda message: "name" in message and (409, {"detail": "That name is in use."})


def drain(uplink):
    for _ in range(100):
        uplink.send(STATUS)
        if not uplink.has_backlog:
            return
    pytest.fail("The backlog never ends.")


@pytest.fixture
def spool(tmp_path):
    spool = Spool(tmp_path / "spool")
    for key in "abc":
        spool.add(wire.encode(Batch(key, [])))
    return spool


@pytest.fixture
def uplink(join, spool):
    membership = join()
    membership.report(STATUS, [])
    return Uplink(membership, spool)


def test_it_enrols_once_and_keeps_the_credential_private(server, join, tmp_path):
    join().report(STATUS, [])
    join(token=None).report(STATUS, [])
    assert (server.enrolled, len(server.statuses)) == (["n1"], 2)
    assert (tmp_path / "credential.json").stat().st_mode & 0o777 == 0o600


def test_a_credential_is_not_offered_to_another_server(join):
    join().report(STATUS, [])
    with pytest.raises(UserError, match="not enrolled"):
        join(token=None, url="https://other.invalid")


def test_a_taken_name_ends_a_first_enrolment(server, join):
    take_the_name(server)
    with pytest.raises(UserError, match="That name is in use"):
        join().report(STATUS, [])


def test_a_name_that_was_this_nodes_is_tried_again(server, uplink):
    take_the_name(server)
    for words in ("401", "That name is in use", "401"):
        with pytest.raises(ServerError, match=words):
            uplink.send(STATUS)
    server.intercept = lambda _: None
    uplink.send(STATUS)
    assert list(server.batches) == ["a", "b", "c"]


def test_a_displaced_stand_in_discards_its_samples_and_takes_over_later(server, join, spool):
    membership = join(is_stand_in=True)
    membership.report(STATUS, [])
    uplink = Uplink(membership, spool)
    take_the_name(server)
    for _ in range(2):
        with pytest.raises(DisplacedError):
            uplink.send(STATUS)
    server.intercept = lambda _: None
    spool.add(wire.encode(Batch("d", [])))
    uplink.send(STATUS)
    assert (list(server.batches), spool.dropped) == (["d"], 0)


def test_after_an_outage_a_stand_in_lets_the_other_agent_report_first(server, join, skip_time):
    join(is_stand_in=True).report(STATUS, [])
    server.secret, restarted = "another agent's", join(is_stand_in=True)
    with pytest.raises(UndecidedError):
        restarted.report(STATUS, [])
    assert server.enrolled == ["n1"]
    skip_time(GRACE_SECONDS)
    restarted.report(STATUS, [])
    assert server.enrolled == ["n1", "n1"]


def test_a_revoked_credential_is_replaced_with_nothing_lost(server, uplink):
    server.secret = "revoked"
    with pytest.raises(ServerError, match="401"):
        uplink.send(STATUS)
    uplink.send(STATUS)
    assert (server.enrolled, list(server.batches)) == (["n1", "n1"], ["a", "b", "c"])


@pytest.mark.parametrize("status", [400, 401, 403, 404, 429, 500, 503])
def test_the_spool_is_kept_when_no_batch_is_at_fault(server, uplink, spool, status):
    server.intercept = lambda _: (status, {"detail": "No."})
    for _ in range(3):
        with pytest.raises(ServerError):
            uplink.send(STATUS)
    assert len(spool) == 3


def test_a_refusal_is_logged_with_its_reason(server, uplink, spool, caplog):
    server.intercept = lambda _: (200, {"clock": 1, "refusals": [{"batch": 1, "reason": "From the future."}]})
    uplink.send(STATUS)
    assert len(spool) == 0
    assert "From the future." in caplog.text


@pytest.mark.parametrize("status", [400, 413, 422])
def test_a_batch_that_a_proxy_stops_is_kept_and_blocks_nothing(server, uplink, spool, caplog, skip_time, status):
    server.intercept = lambda report: any(each["key"] == "b" for each in report["batches"]) and (status, {})
    drain(uplink)
    assert (list(server.batches), len(spool), spool.dropped) == (["a", "c"], 1, 0)
    assert f"answered {status}" in caplog.text
    server.intercept = lambda _: None
    skip_time(REST_SECONDS)
    drain(uplink)
    assert (list(server.batches), len(spool)) == (["a", "c", "b"], 0)


def test_a_batch_that_is_too_large_goes_in_parts(server, uplink, spool):
    tracks = [Track(Task(str(number), "web", "cgroup"), [Sample(number, 5)]) for number in range(20)]
    spool.add(wire.encode_batch(Batch("large", tracks, [Sample(0, 5)])))
    server.intercept = lambda report: len(json.dumps(report)) > 1500 and (413, {})
    drain(uplink)
    assert sorted(sample.time for sample in server.samples("web")) == list(range(20))
    assert (sum(len(batch["host"]) for batch in server.batches.values()), len(spool), spool.dropped) == (1, 0, 0)


def report(schedule, now, report_seconds=60):
    schedule.sending(now)
    schedule.answered(report_seconds)
    return schedule.due


def test_reports_follow_the_pace_that_the_server_sets():
    assert [report(Schedule(), 100, seconds) for seconds in (60, 2, 0)] == [160, 102, 101]


def test_a_start_is_reported_soon_and_once_more():
    schedule = Schedule()
    report(schedule, 100)
    schedule.after_start(101)
    assert [schedule.due, report(schedule, 103), report(schedule, 111)] == [103, 111, 171]


def test_an_outcome_waits_for_nothing_but_a_server_that_is_down():
    schedule = Schedule()
    report(schedule, 100)
    schedule.at_once()
    assert schedule.due == -math.inf
    for longest in (1, 2, 4, 8, 16, 30, 30):
        schedule.failed(100)
        assert longest / 2 <= schedule.due - 100 <= longest
