import errno
import os
import sys

import pytest

from capacity.errors import UserError
from capacity.protocol import Order, Values
from capacity.units import GIB, MIB
from enforcement.agent import footprint
from enforcement.agent.orders import checks
from enforcement.agent.orders.decision import refusal
from enforcement.agent.orders.enforcer import Enforcer
from enforcement.agent.orders.journal import Journal
from enforcement.agent.orders.managers import v2
from enforcement.agent.orders.managers.cgroup import CgroupFiles
from enforcement.agent.orders.managers.docker import Daemon
from enforcement.agent.orders.node import Node
from enforcement.agent.outbox import Outbox
from tests.enforcement.agent.machine import Machine
from tests.enforcement.agent.receiver import eventually


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(checks, "WATCH_SECONDS", 0.001)
    monkeypatch.setattr(v2, "RECLAIM_PAUSE_SECONDS", 0)


def watched(machine, path="apps/web", **values):
    cgroup = machine.task(path, **values)
    cgroup.set_limit(512)
    machine.start_agent("apps/*")
    return cgroup


def enforcer(machine, is_enforcing=True, docker_socket=None):
    journal, docker = Journal(machine.folder / "journal.json"), Daemon(docker_socket or machine.folder / "no-docker")
    machine.outbox = Outbox(machine.folder / "events.json")
    return Enforcer(Node(journal, machine.outbox, machine.sampler, machine.host, machine.clock, docker), is_enforcing)


def order(machine, mebibytes):
    (task,) = machine.running().values()
    return Order(1, task.key, Values(mebibytes * MIB))


def value(cgroup, name=None):
    text = cgroup.file(name or cgroup.limit_name).read_text().strip()
    return text if text == "max" else int(text) / MIB


def before_write(monkeypatch, name, action):
    write = CgroupFiles.put

    def intercepted(self, file_name, content):
        if file_name == name:
            action()
        write(self, file_name, content)

    monkeypatch.setattr(CgroupFiles, "put", intercepted)


@pytest.mark.parametrize(
    ("limit", "held", "current", "growth", "reason"),
    [
        (2300, 2750, 4096, 0, "holds 2,750 MiB"),
        (512, 500, None, 0, "must leave 26 MiB"),
        (512, 400, None, 20, "growing"),
        (9000, 100, 512, 0, "does not fit"),
        (0, 0, 512, 0, "above zero"),
        (512, 440, 4096, 1, None),
        (520, 512, 512, 50, None),
    ],
)
def test_the_decision(limit, held, current, growth, reason):
    answer = refusal(
        limit * MIB,
        held_bytes=held * MIB,
        current_limit_bytes=current and current * MIB,
        node_memory_bytes=8 * GIB,
        growth_bytes_per_second=growth * MIB,
    )
    assert answer is None if reason is None else reason in answer


@pytest.mark.parametrize("mebibytes", [256, 768])
def test_a_limit_is_written_read_back_and_shown(machine, mebibytes):
    web = watched(machine)
    outcome = enforcer(machine).carry_out(order(machine, mebibytes))
    limits = outcome.before.memory_limit_bytes, outcome.after.memory_limit_bytes
    assert (outcome.result, *limits) == ("applied", 512 * MIB, mebibytes * MIB)
    assert value(web) == mebibytes
    assert machine.running()["apps/web"].limits.memory_limit_bytes == mebibytes * MIB


def test_an_order_is_carried_out_once_even_over_a_restart(machine):
    web = watched(machine)
    first = enforcer(machine).carry_out(order(machine, 256))
    web.set_limit(400)
    assert enforcer(machine).carry_out(order(machine, 256)) == first
    assert value(web) == 400


@pytest.mark.parametrize(
    ("path", "is_enforcing", "reason"),
    [
        ("apps/web", False, "--enforce"),
        (f"apps/libpod-{'a' * 64}.scope", True, "not Docker's"),
        (f"apps/{'a' * 64}", True, "Cannot reach Docker"),
    ],
)
def test_nothing_is_written_without_a_lasting_path_or_enforce(machine, path, is_enforcing, reason):
    cgroup = watched(machine, path)
    outcome = enforcer(machine, is_enforcing).carry_out(order(machine, 256))
    assert (outcome.result, outcome.after.memory_limit_bytes, value(cgroup)) == ("refused", 512 * MIB, 512)
    assert reason in outcome.reason


def test_use_is_checked_at_the_moment_of_writing(machine):
    web = watched(machine)
    web.set(anon=150, shmem=150)
    assert "holds 300 MiB" in enforcer(machine).carry_out(order(machine, 256)).reason
    assert value(web) == 512


def test_mapped_files_are_held(machine):
    watched(machine, shmem=50, cache=300, mapped=150)
    assert "holds 300 MiB" in enforcer(machine).carry_out(order(machine, 256)).reason


@pytest.mark.parametrize("can_read_shares", [True, False])
def test_memory_that_is_charged_elsewhere_is_held(machine, monkeypatch, can_read_shares):
    if not can_read_shares:
        monkeypatch.setattr(footprint, "proportional_bytes", lambda _: None)
    watched(machine, anon=0, pids=[machine.spawn_busy(mebibytes=30) for _ in range(2)])
    assert "holds" in enforcer(machine).carry_out(order(machine, 56)).reason


@pytest.mark.parametrize("is_new_cgroup", [False, True])
def test_a_successor_under_the_same_path_is_left_alone(machine, is_new_cgroup):
    web = watched(machine)
    if is_new_cgroup:
        for folder in web.folders:
            folder.rename(folder.with_name("old"))
        web = machine.task(pids=web.values["pids"])
        web.set_limit(512)
    else:
        web.set(pids=[machine.spawn()])
    outcome = enforcer(machine).carry_out(order(machine, 256))
    assert (outcome.result, outcome.reason, value(web)) == ("refused", "The task has ended.", 512)


def test_nothing_is_written_without_the_journal(machine, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    web = watched(machine)
    monkeypatch.setattr(os, "fsync", fail)
    outcome = enforcer(machine).carry_out(order(machine, 256))
    assert (outcome.result, value(web)) == ("refused", 512)
    assert "No space" in outcome.reason


def test_cache_that_does_not_go_refuses_the_shrink_and_restores_everything(v2_machine):
    web = watched(v2_machine, cache=300)
    web.write({"memory.min": 400 * MIB})
    outcome = enforcer(v2_machine).carry_out(order(v2_machine, 256))
    assert outcome.result == "refused"
    assert [value(web, f"memory.{name}") for name in ("max", "high", "min")] == [512, "max", 400]


def test_a_crash_leaves_no_task_throttled_and_is_not_carried_further(v2_machine, monkeypatch):
    web = watched(v2_machine, cache=300)
    web.write({"memory.min": 400 * MIB})
    with monkeypatch.context() as patch:
        patch.setattr(v2.threading.Timer, "start", lambda _: None)
        patch.setattr(v2.threading.Timer, "cancel", sys.exit)
        with pytest.raises(SystemExit):
            enforcer(v2_machine).carry_out(order(v2_machine, 256))
    assert value(web, "memory.high") == "max"
    assert value(web, "memory.min") < 256
    restarted = enforcer(v2_machine, is_enforcing=False)
    assert restarted.carry_out(order(v2_machine, 256)).result == "failed"
    assert (value(web), value(web, "memory.min")) == (512, 400)


def test_a_write_that_blocks_lets_the_task_go(v2_machine, monkeypatch):
    def block_until_released(self, name, content):
        put(self, name, content)
        eventually(lambda: web.file("memory.high").read_text().strip() == "max")

    web, put = watched(v2_machine, cache=300), CgroupFiles.put
    monkeypatch.setattr(v2, "MAX_RECLAIM_SECONDS", 0.2)
    monkeypatch.setattr(CgroupFiles, "put", block_until_released)
    assert enforcer(v2_machine).carry_out(order(v2_machine, 256)).result == "refused"
    assert value(web) == 512


@pytest.mark.parametrize(("code", "result"), [(errno.EINVAL, "failed"), (errno.EACCES, "failed")])
def test_a_v1_write_that_fails_takes_back_the_swap_limit(tmp_path, monkeypatch, code, result):
    def fail():
        raise OSError(code, os.strerror(code))

    with Machine(tmp_path, 1) as machine:
        web = watched(machine)
        web.write({"memory.memsw.limit_in_bytes": 600 * MIB})
        before_write(monkeypatch, web.limit_name, fail)
        assert enforcer(machine).carry_out(order(machine, 768)).result == result
        assert (value(web), value(web, "memory.memsw.limit_in_bytes")) == (512, 600)


@pytest.mark.parametrize("content", ["", "[{", '[{"order": 1}]'])
def test_a_broken_journal_names_the_remedy(tmp_path, content):
    (tmp_path / "journal.json").write_text(content)
    with pytest.raises(UserError, match="then delete the file"):
        Journal(tmp_path / "journal.json")
