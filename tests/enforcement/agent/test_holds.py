import json

import pytest

from capacity.protocol import Hold, Order, Undo, Values, Watch
from capacity.units import MIB
from enforcement.agent.limit_files import LimitFiles, folder_name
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
