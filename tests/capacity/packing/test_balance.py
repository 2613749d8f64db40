import json
import shutil
import subprocess

import pytest

from capacity.packing.scenario import BalanceTarget
from capacity.packing.spread_block import spread_block
from tests.capacity.packing.plans import STICKY, after_moves, group, host, placed, plan, requires
from tests.support.needs import need

HOSTS = [host("e1", datacenter="east"), host("e2", datacenter="east"), host("w1", 8000, 16384, datacenter="west")]
LOPSIDED = placed(HOSTS, (group("web", 10), [0] * 5 + [1] * 5))


def shares(balance):
    return [(each.value, each.target_percent, each.actual_percent, each.after_percent) for each in balance.shares]


def test_with_no_target_shares_follow_capacity_and_the_moves_get_there():
    balance = plan(LOPSIDED).balance
    assert shares(balance) == [("east", 50, 100, 50), ("west", 50, 0, 50)]
    assert after_moves(LOPSIDED, balance.moves)["web"].count("w1") == len(balance.moves) == 5
    assert [(each.job, each.hcl.count("percent = 50")) for each in balance.spreads] == [("web", 2)]


def test_what_a_target_leaves_over_goes_to_the_other_values():
    balance = plan(LOPSIDED, target=BalanceTarget(percent_by_value={"east": 70, "mars": 10})).balance
    assert [row[:2] for row in shares(balance)] == [("east", 70), ("mars", 10), ("west", 20)]
    assert "mars" not in balance.spreads[0].hcl


def test_any_attribute_will_do_and_what_cannot_move_stays():
    hosts = [host("a", spec={"Meta": {"rack": "r1"}}), host("b")]
    balance = plan(placed(hosts, (group("db", 2, spec=STICKY), [0, 0])), target=BalanceTarget("${meta.rack}")).balance
    assert (shares(balance), balance.moves) == ([("(not set)", 50, 0, 0), ("r1", 50, 100, 100)], [])


def test_a_job_that_is_in_balance_or_bound_to_one_place_gets_no_spread_block():
    fleet = placed(HOSTS, (group("even", 3), [0, 1, 2]), (group("bound", 4, datacenters=("east",)), [0, 0, 1, 1]))
    assert plan(fleet).balance.spreads == []


@pytest.mark.parametrize(
    ("idle", "job", "reason"),
    [
        ({"is_eligible": False}, {}, "not eligible"),
        ({}, {"datacenters": ("default",)}, "No job admits it: not in datacenter default"),
        ({"pool": "gpu"}, {"pool": "default"}, "not in pool default"),
        ({}, {"spec": requires("${node.unique.name}", "busy")}, "constraint ${node.unique.name} = busy"),
        ({"memory": 512}, {}, "too small"),
        ({}, {}, "bin packing fills"),
    ],
)
def test_it_says_why_a_place_is_idle(idle, job, reason):
    hosts = [host("busy"), host("idle", datacenter="far", **idle)]
    found = plan(placed(hosts, (group("logs", type="system", memory=1), [0, 1]), (group("web", **job), [0]))).balance
    assert [(each.level, each.name) for each in found.idle] == [("datacenter", "far"), ("node", "idle")]
    assert all(reason in each.reason for each in found.idle)


@pytest.mark.parametrize("attribute", ["${node.datacenter}", '${meta.my-key "x}'])
def test_nomad_reads_a_spread_block_as_it_was_meant(attribute, tmp_path):
    need(shutil.which("nomad"), "nomad")
    values = ['a"b ${x} %{y} $${z} \\ \n}', "é\u202e", "plain"]
    task = 'group "g" {\ntask "t" {\ndriver = "raw_exec"\n}\n}\n'
    (file := tmp_path / "job.hcl").write_text(
        f'job "j" {{\n{spread_block(attribute, dict.fromkeys(values, 1))}{task}}}'
    )
    output = subprocess.run(["nomad", "job", "run", "-output", file], capture_output=True, check=True).stdout
    [spread] = json.loads(output)["Job"]["Spreads"]
    assert spread["Attribute"] == attribute
    assert {each["Value"]: each["Percent"] for each in spread["SpreadTarget"]} == dict(
        zip(values, (33, 34, 33), strict=True)
    )
