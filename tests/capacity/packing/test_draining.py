from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from capacity.packing.draining.board import Board
from capacity.packing.draining.bounds import fewest_nodes
from capacity.packing.draining.moves import ordered_moves
from capacity.packing.ledger import Ledger
from capacity.packing.scheduler import schedule
from capacity.units import MIB
from tests.benchmarks.consolidation import run
from tests.capacity.packing.plans import DISTINCT, STICKY, after_moves, group, host, mixed_fleet, placed, plan, requires


def one_each(hosts, memory=1024):
    return [(group(f"job{h}", memory=memory), [h]) for h in range(len(hosts))]


def nodes(count, **more):
    return [host(f"n{number}", **more) for number in range(count)]


@pytest.mark.parametrize("seed", range(12))
def test_moves_are_valid_in_order_and_lose_nothing(seed):
    fleet = mixed_fleet(seed, 8 + seed, 40 + 8 * seed, fullness=0.3 + 0.1 * (seed % 4))
    result = plan(fleet, spare_nodes=seed % 3, seed=seed)
    places, drained = after_moves(fleet, result.draining.moves), set(result.draining.nodes)
    asked = Counter()
    for each in fleet.groups:
        assert each.is_system or (len(places[each.label]) == each.count and drained.isdisjoint(places[each.label]))
        for node in set(places[each.label]) - drained:
            asked[node] += places[each.label].count(node) * each.size.memory_mib * MIB
    assert +Counter({node.name: node.asked.memory_bytes for node in result.after.nodes}) == asked
    assert len(result.after.nodes) == len(fleet.hosts) - len(drained) >= result.draining.lower_bound
    assert drained or seed % 3
    after_moves(fleet, result.balance.moves)


@pytest.mark.parametrize("name", ["round numbers", "heavy tail", "opposed", "perfect fit"])
def test_it_comes_within_a_node_of_the_bound_and_first_fit_decreasing_does_no_better(name):
    bound, kept, first_fit, *_ = run(name, 120, 0)
    assert bound <= kept <= min(bound + 1, first_fit)


def test_the_bound_knows_that_large_asks_cannot_share():
    rooms = np.full((9, 2), 100.0)
    assert fewest_nodes(np.array([[1, 51.0]] * 6), rooms) == 6
    assert fewest_nodes(np.array([[1, 50.0]] * 6), rooms) == 3
    assert fewest_nodes(np.array([[34, 1.0]] * 7), rooms) == 4


@pytest.mark.parametrize("spares", [0, 1, 2])
def test_any_of_the_spares_can_be_lost(spares):
    hosts = nodes(8)
    fleet = placed(hosts, *one_each(hosts, 3000))
    result = plan(fleet, spare_nodes=spares)
    assert (len(result.after.nodes), result.draining.spare_nodes) == (4 + spares, spares)
    places, kept = after_moves(fleet, result.draining.moves), [node.name for node in result.after.nodes]
    for lost in combinations(kept, spares):
        left = [name for name in kept if name not in lost]
        placement = [[left.index(name) for name in names if name in left] for names in places.values()]
        assert not schedule(Ledger([host(name) for name in left], fleet.groups, placement))


def test_a_spare_is_not_emptied_for_nothing():
    hosts = nodes(3)
    draining = plan(placed(hosts, *one_each(hosts))).draining
    assert (len(draining.nodes), len(draining.moves)) == (1, 1)


def test_each_pool_keeps_its_own_spare():
    hosts = [host(f"{pool}{number}", pool=pool) for pool in "ab" for number in range(4)]
    result = plan(placed(hosts, *((group(each.name, pool=each.pool), [h]) for h, each in enumerate(hosts))))
    assert Counter(node.name[0] for node in result.after.nodes) == {"a": 2, "b": 2}


def test_moves_leave_room_on_the_only_node_that_a_group_can_fall_back_on():
    hosts = [*nodes(2, node_class="gpu"), host("x"), host("y"), host("z")]
    model = group("model", memory=6000, spec=requires("${node.class}", "gpu"))
    pin = group("pin", memory=100, spec=STICKY)
    result = plan(placed(hosts, (model, [0]), (pin, [1]), *((group(f"j{h}", memory=2500), [h]) for h in (2, 3, 4))))
    assert result.draining.nodes
    assert (result.draining.spare_nodes, result.resilience_after.nodes) == (1, [])


def test_the_dearest_node_goes():
    hosts = [host(name, monthly_price=price) for name, price in (("a", 10), ("b", 90), ("c", 20))]
    result = plan(placed(hosts, *one_each(hosts, 4000)), spare_nodes=0)
    assert (result.draining.nodes, result.before.monthly_cost, result.after.monthly_cost) == (["b"], 120, 30)


def test_a_large_node_goes_though_it_is_cheaper_for_its_size():
    hosts = [host("large", 16000, 32768, monthly_price=300), host("small", monthly_price=100)]
    assert plan(placed(hosts, *one_each(hosts)), spare_nodes=0).draining.nodes == ["large"]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (STICKY, "a sticky disk"),
        ({"Volumes": {"data": {"Type": "host", "Source": "data"}}}, "a host volume"),
        (requires("${node.unique.name}", "dear"), "no other node suits it"),
    ],
)
def test_a_node_whose_task_cannot_move_stays(spec, cause):
    volumes = {"HostVolumes": {"data": {}}}
    hosts = [host("dear", monthly_price=99, spec=volumes), host("cheap", monthly_price=1, spec=volumes)]
    draining = plan(placed(hosts, (group("db", spec=spec), [0]), (group("web"), [1])), spare_nodes=0).draining
    assert draining.nodes == ["cheap"]
    assert f"db ({cause})" in draining.why_no_more


def test_replicas_that_are_apart_stay_apart():
    hosts = [*nodes(3, datacenter="east"), host("far", datacenter="west", monthly_price=None)]
    assert len(plan(placed(hosts, (group("web", 3), [0, 1, 2])), spare_nodes=0).after.nodes) == 2
    after = plan(placed(hosts, (group("web", 4), [0, 1, 2, 3])), spare_nodes=0).after
    assert sorted(node.datacenter for node in after.nodes) == ["east", "west"]
    assert len(plan(placed(hosts, (group("web", 3, spec=DISTINCT), [0, 1, 2])), spare_nodes=0).after.nodes) == 3


def test_system_allocations_vanish_with_their_node_but_never_the_last():
    hosts = [*nodes(3), host("edge", node_class="edge")]
    ingress = group("ingress", type="system", memory=64, spec=requires("${node.class}", "edge"))
    fleet = placed(hosts, (group("logs", type="system"), [0, 1, 2, 3]), (ingress, [3]), *one_each(hosts[:3]))
    result = plan(fleet, spare_nodes=0)
    assert [(node.name, node.allocations) for node in result.after.nodes] == [("edge", 5)]
    assert {move.group for move in result.draining.moves} == {"job0", "job1", "job2"}


def test_nothing_moves_to_an_ineligible_node():
    hosts = [host("closed", 16000, 32768, is_eligible=False), host("open")]
    assert plan(placed(hosts, *one_each(hosts)), spare_nodes=0).draining.nodes == ["closed"]


def test_a_node_is_freed_by_shifting_others_first():
    groups = [(group("a", memory=3000), [0]), (group("b", memory=3000), [1]), (group("c", memory=8000), [2])]
    fleet = placed([host(name, monthly_price=price) for name, price in (("x", 1), ("y", 1), ("z", 9))], *groups)
    draining = plan(fleet, spare_nodes=0).draining
    assert (draining.nodes, len(draining.moves), draining.moves[-1].group) == (["z"], 2, "c")
    after_moves(fleet, draining.moves)


def moves_to(fleet, targets):
    board = Board(Ledger(fleet.hosts, fleet.groups, fleet.placement), np.zeros(len(fleet.hosts), bool), 0)
    for a, h in enumerate(targets):
        board.lift(a)
        board.put(a, h)
    return ordered_moves(board, [])


def test_two_that_trade_places_need_a_third_node_to_wait_on():
    groups = [(group("a", memory=8000), [0]), (group("b", memory=7000), [1])]
    assert moves_to(placed(nodes(3), *groups), [1, 0]) == [(0, 0, 2), (1, 1, 0), (0, 2, 1)]
    assert moves_to(placed(nodes(2), *groups), [1, 0]) is None


def test_replicas_under_distinct_property_keep_their_racks():
    hosts = [host(f"n{number}", spec={"Meta": {"rack": rack}}) for number, rack in enumerate("abab")]
    web = group("web", 2, spec={"Constraints": [{"LTarget": "${meta.rack}", "Operand": "distinct_property"}]})
    for targets in ([2, 3], [3, 2]):
        assert sorted(moves_to(placed(hosts, (web, [0, 1])), targets)) == [(0, 0, 2), (0, 1, 3)]
