import json
from types import SimpleNamespace

import psutil
import pytest

from capacity.protocol import Boost, Hold, Order, Undo, Values, Watch
from capacity.units import GIB, MIB
from enforcement.agent.instance import Instance
from enforcement.agent.limit_files import LimitFiles, folder_name
from enforcement.agent.orders import journal
from enforcement.agent.orders.managers.docker import Daemon
from enforcement.agent.source import GoneError
from tests.enforcement.agent.test_orders import enforcer, no_waiting, order, value, watched  # noqa: F401

HOLD = Hold(1, "apps/web", Values(256 * MIB), (Values(512 * MIB),))


def run(machine, agent, seconds):
    for _ in range(seconds):
        machine.run(1)
        agent.watch()
        agent.keep_holds()
    return [event.kind for event in machine.outbox.waiting()]


def holding(machine, hold=HOLD):
    agent = enforcer(machine)
    agent.take_holds([hold])
    return agent


def resize(machine, agent, mebibytes, change, watch=None):
    return agent.carry_out(Order(change, order(machine, 0).task_key, Values(mebibytes * MIB), change, watch))


def test_a_fight_stops_for_good(machine):
    web = watched(machine)
    run(machine, holding(machine), 2)
    for _ in range(5):
        web.set_limit(400)
        events = run(machine, enforcer(machine), 2)
    assert (events, value(web)) == (["reapplied"] * 3 + ["fight"], 400)


@pytest.fixture
def containers(monkeypatch):
    """By id, the cgroups that a made-up Docker knows. All are of one workload."""

    def call(_, path, body=None):
        if not (cgroup := known.get(path.split("/")[2])):
            raise GoneError
        if body:
            cgroup.set_limit(body["Memory"] // MIB)
        return {"HostConfig": {"Memory": int(value(cgroup) * MIB)}}

    known = {}
    monkeypatch.setattr(Daemon, "call", call)
    monkeypatch.setattr(Instance, "workload", property(lambda _: "apps/web", lambda *_: None), raising=False)
    return known


def start_container(machine, containers, number):
    cgroup = containers[f"{number:064}"] = machine.task(f"apps/{number:064}")
    cgroup.set_limit(512)
    return cgroup


def test_one_sweep_over_many_instances_is_no_fight(machine, containers):
    replicas = [start_container(machine, containers, number) for number in range(5)]
    machine.start_agent("apps/*")
    run(machine, agent := holding(machine), 8)
    for each in replicas:
        each.set_limit(512)
    assert "fight" not in run(machine, agent, 15)
    assert [value(each) for each in replicas] == [256] * 5


def test_one_restart_of_each_and_then_a_stop_is_no_harm(v2_machine, containers):
    for number in range(4):
        start_container(v2_machine, containers, number)
    v2_machine.start_agent("apps/*")
    run(v2_machine, agent := holding(v2_machine, Hold(**vars(HOLD) | {"watch": Watch(2**32)})), 6)
    for number in range(8):
        containers.pop(f"{number:064}").remove()
        run(v2_machine, agent, 4)
        if number < 4:
            start_container(v2_machine, containers, number + 4)
        assert run(v2_machine, agent, 4) == []


def test_containers_that_come_and_go_do_not_push_out_old_values(v2_machine, containers, monkeypatch):
    monkeypatch.setattr(journal, "EDITS_KEPT", 3)
    lasting = start_container(v2_machine, containers, 0)
    v2_machine.start_agent("apps/*")
    agent = holding(v2_machine)
    for number in range(1, 6):
        passing = start_container(v2_machine, containers, number)
        run(v2_machine, agent, 6)
        assert value(passing) == 256
        containers.pop(f"{number:064}").remove()
    run(v2_machine, agent, 6)
    saved = json.loads((v2_machine.folder / "journal.json").read_text())
    assert (agent.undo(Undo(1, 1)).result, value(lasting)) == ("applied", 512)
    assert (len(saved["edits"]), len(saved["claims"][0]["runs"])) == (1, 1)


@pytest.mark.parametrize("is_parent_tight", [False, True])
def test_grows_share_the_room_that_there_is(machine, monkeypatch, is_parent_tight):
    def grow(name, change):
        return agent.carry_out(Order(change, machine.running()[name].key, Values(812 * MIB), change, Watch(2**32)))

    if is_parent_tight:
        machine.task("apps", pids=[], anon=500).set_limit(1000)
    machine.task("apps/other").set_limit(512)
    web, agent = watched(machine), enforcer(machine)
    memory = SimpleNamespace(total=8 * GIB, available=4 * GIB if is_parent_tight else 500 * MIB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    assert grow("apps/web", 1).result == "applied"
    assert "room for 200 MiB" in grow("apps/other", 2).reason
    web.set(anon=712)  # what it has taken up is missing from the room already
    assert grow("apps/other", 3).result == "applied"


def test_an_agent_that_stops_leaves_no_boost_behind(v2_machine):
    web = watched(v2_machine)
    web.write({"memory.low": 0})
    boost = Boost(600, Values(memory_protected_bytes=64 * MIB))
    run(v2_machine, agent := holding(v2_machine, Hold(**vars(HOLD) | {"boost": boost})), 3)
    assert value(web, "memory.low") == 64
    agent.stop()
    assert value(web, "memory.low") == 0


@pytest.mark.parametrize("other", [{"versions": ("v2",)}, {"replaced": (Values(600 * MIB),)}])
def test_an_instance_of_another_version_or_ask_is_declined_once(machine, other):
    web = watched(machine)
    assert run(machine, holding(machine, Hold(**vars(HOLD) | other)), 20) == ["declined"]
    assert value(web) == 512


def test_a_refusal_is_tried_again_and_is_no_fight(machine):
    web = watched(machine, anon=300)
    agent = holding(machine)
    assert (run(machine, agent, 40), value(web)) == ([], 512)
    web.set(anon=100)
    assert (run(machine, agent, 70), value(web)) == ([], 256)


def test_a_refusal_that_lasts_is_told_once_and_the_hold_goes_on(machine):
    web = watched(machine, anon=300)
    assert run(machine, holding(machine), 80) == ["refused"]
    assert "holds 300 MiB" in machine.outbox.waiting()[0].reason
    assert run(machine, restarted := enforcer(machine), 80) == ["refused"]
    web.set(anon=100)
    assert (run(machine, restarted, 70), value(web)) == (["refused"], 256)


def test_a_limit_is_not_lowered_again_after_a_kill(machine):
    web = watched(machine)
    run(machine, agent := holding(machine), 2)
    web.set(kills=1)
    machine.count_kills(1)
    web.set_limit(400)
    assert (run(machine, agent, 12), value(web)) == (["declined"], 400)


def test_an_older_hold_gives_way_to_a_newer_order_and_an_undone_one_is_ignored(machine):
    web = watched(machine)
    run(machine, agent := holding(machine), 2)
    resize(machine, agent, 200, change=2)
    assert (run(machine, agent, 12), value(web)) == ([], 200)
    assert (agent.undo(Undo(3, 1)).result, value(web)) == ("applied", 200)
    assert (agent.undo(Undo(4, 2)).result, value(web)) == ("applied", 512)
    assert (run(machine, holding(machine), 12), value(web)) == ([], 512)


def test_an_undo_that_lowers_is_guarded(machine):
    web = watched(machine)
    resize(machine, agent := enforcer(machine), 600, change=1)
    web.set(anon=550)
    assert (agent.undo(Undo(2, 1)).result, value(web)) == ("refused", 600)


def test_sustained_pressure_is_undone(v2_machine):
    web = watched(v2_machine)
    resize(v2_machine, agent := enforcer(v2_machine), 256, 1, Watch(2**32))
    for second in range(90):
        web.set(stall=second / 2)
        events = run(v2_machine, agent, 1)
        assert second > 55 or not events
    assert (events, value(web)) == (["undone"], 512)


def test_the_first_journal_format_still_loads(machine):
    web = watched(machine)
    given = {"id": 1, "task_key": order(machine, 256).task_key, "memory_max_bytes": 256 * MIB}
    limits = {"memory_limit_before_bytes": 300 * MIB, "memory_limit_bytes": 256 * MIB}
    entry = {"order": given, "outcome": {"order": 1, "result": "applied", "reason": "", **limits}}
    (machine.folder / "journal.json").write_text(json.dumps([entry]))
    assert enforcer(machine).carry_out(order(machine, 256)).before.memory_limit_bytes == 300 * MIB
    assert value(web) == 512


def test_a_limits_file_stays_in_its_folder(machine, tmp_path):
    assert [folder_name(each) for each in ("..", "../a")] == ["%2E.", "%2E.%2Fa"]
    watched(machine)
    folder = tmp_path / "limits" / "apps%2Fweb"
    folder.mkdir(parents=True)
    (folder / ".limits.draft").symlink_to(tmp_path / "elsewhere")
    LimitFiles(folder.parent).publish(machine.sampler.instances(), set(), 0)
    assert json.loads((folder / "limits.json").read_text())["instances"][0]["memory_limit_bytes"] == 512 * MIB
    assert not (tmp_path / "elsewhere").exists()
