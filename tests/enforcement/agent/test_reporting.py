import math

import pytest

from capacity.errors import UserError
from capacity.protocol import Batch, Status
from enforcement.agent import wire
from enforcement.agent.client import Client, ServerError
from enforcement.agent.membership import Membership
from enforcement.agent.schedule import Schedule
from enforcement.agent.spool import Spool
from enforcement.agent.uplink import Uplink
from tests.enforcement.agent.receiver import TOKEN

STATUS = Status(2, 2**30, [])


@pytest.fixture
def join(server, tmp_path):
    return lambda token=TOKEN, url=server.url: Membership(Client(url), tmp_path / "credential.json", "n1", token)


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


def test_a_taken_name_is_tried_again(server, join):
    membership = join()
    server.intercept = lambda _: (409, {"detail": "That name is in use."})
    with pytest.raises(ServerError, match="That name is in use"):
        membership.report(STATUS, [])
    server.intercept = lambda _: None
    membership.report(STATUS, [])
    assert server.enrolled == ["n1"]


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


def test_a_batch_that_spoils_the_whole_report_blocks_nothing(server, uplink, spool, caplog):
    server.intercept = lambda report: (
        any(each["key"] == "b" for each in report["batches"]) and (400, {"detail": "Bad."})
    )
    for _ in range(4):
        uplink.send(STATUS)
    assert (list(server.batches), len(spool)) == (["a", "c"], 0)
    assert "Bad." in caplog.text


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
