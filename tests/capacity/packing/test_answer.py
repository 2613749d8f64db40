from dataclasses import replace

import msgspec
import numpy as np

from capacity.packing.model import TaskAsk
from capacity.packing.results import Amount, Concentration, Result
from capacity.packing.scenario import NewJob, Shape
from capacity.packing.usage import Usage
from capacity.units import GIB, MIB
from tests.capacity.packing.plans import DISTINCT, group, host, mixed_fleet, placed, plan, requires, scheduled

FOUR = [host(name, monthly_price=100) for name in "abcd"]
FULL = placed(FOUR, *((group(f"job{h}", memory=8000), [h]) for h in range(4)))
SMALLER = {f"job{h}": TaskAsk(f"job{h}", 100, 2000) for h in range(4)}


def steady_use(memory_mib):
    rows = {f"job{h}": h for h in range(4)}
    return Usage(rows, 0, 3600, np.zeros((4, 48), np.float32), np.full((4, 48), memory_mib * MIB, np.float32))


def test_recommendations_free_nodes_and_the_summary_says_so():
    result = plan(FULL, steady_use(1500), SMALLER, recommendations=True)
    assert result.summary == (
        "Everything fits on today's 4 nodes (400 a month). 2 nodes can be drained with 2 moves,"
        " which leaves 2 nodes (200 a month), with room to lose any one node."
    )
    assert {node.asked.memory_bytes for node in result.before.nodes} == {8000 * MIB}


def test_a_drain_that_overflows_memory_says_so():
    result = plan(FULL, steady_use(5000), memory_factor=2, spare_nodes=0)
    assert len(result.after.nodes) == 2
    assert "nodes run out of memory for 5,760 minutes in all (0 minutes today)" in result.summary


def test_cost_and_risk_are_unknown_rather_than_partial():
    result = plan(replace(FULL, hosts=[*FOUR[:3], host("d")]))
    assert (result.before.monthly_cost, result.after.risk, result.draining.spare_nodes) == (None, None, 0)
    assert result.summary.endswith("could leave allocations with no place. No use is recorded, so the risk is unknown.")


def test_growth_says_what_is_exhausted_and_how_many_nodes_to_add():
    result = plan(FULL, growth_percent=50)
    assert (result.fits, result.draining.nodes_to_add, result.after.monthly_cost) == (False, 3, 700)
    assert (sum(each.count for each in result.unplaced), result.after.unplaced) == (2, [])
    assert "not enough memory" in result.summary
    assert (
        "Adding 3 nodes places them and makes 7 nodes (700 a month), with room to lose any one node" in result.summary
    )


def test_the_nodes_to_add_include_the_spares():
    found = [plan(FULL, growth_percent=50, spare_nodes=spares).draining for spares in (0, 2, 3)]
    assert [(each.nodes_to_add, each.spare_nodes) for each in found] == [(2, 0), (4, 2), (5, 3)]


def test_no_spare_is_added_that_a_later_one_makes_needless():
    draining = plan(mixed_fleet(1, 12, 80), growth_percent=120).draining
    assert (draining.nodes_to_add, draining.spare_nodes) == (7, 1)  # the first pass finds 8


def test_a_shape_has_a_spare_for_nodes_that_only_a_constraint_tells_apart():
    hosts = [host(name, spec={"Meta": {"disk": disk}}) for name, disk in zip("abc", ("ssd", "ssd", "hdd"), strict=True)]
    fleet = placed(hosts, (group("db", 2, memory=8000, spec=requires("${meta.disk}", "ssd")), [0, 1]))
    assert plan(fleet, shapes=(Shape("same", 4, 8 * GIB),)).shapes[0].node_count == 3


def test_an_ineligible_node_with_no_refuge_is_not_safe_to_lose():
    fleet = placed([host("a", is_eligible=False), host("b")], (group("web", 2, memory=8000), [0, 1]))
    assert plan(fleet).draining.spare_nodes == 0


def test_added_nodes_suit_the_job_and_carry_the_system_jobs():
    hosts = [host("plain"), host("gpu", node_class="gpu")]
    model = group("model", 5, memory=4000, spec=requires("${node.class}", "gpu"))
    result = plan(placed(hosts, (group("logs", type="system"), [0, 1]), (model, [1])))
    assert [(node.name, node.allocations) for node in result.after.nodes[2:]] == [
        *((f"new node {number} (like gpu)", 2) for number in (1, 2, 3, 4)),
        ("spare node 1 (like gpu)", 1),
    ]


def test_with_nodes_added_only_what_lacks_a_rack_has_no_place():
    fleet = mixed_fleet(3, 21, 300)
    result, counts = plan(fleet, growth_percent=200), {each.label: each.count for each in fleet.groups}
    racked = [each.label for each in fleet.groups if "distinct_property" in str(each.spec)]
    too_many = {label: 3 * counts[label] - 7 for label in racked if 3 * counts[label] > 7}
    assert {each.group: each.count for each in result.after.unplaced} == too_many
    asked, offered = (
        sum(getattr(n, part).memory_bytes for n in result.after.nodes) for part in ("asked", "schedulable")
    )
    assert asked > 0.8 * offered


def test_a_new_node_does_not_pass_for_the_one_that_a_job_is_pinned_to():
    hosts = [host("a", spec={"Attributes": {"unique.hostname": "a"}})]
    result = plan(placed(hosts, (group("db", 2, memory=8000, spec=requires("${attr.unique.hostname}", "a")), [0])))
    assert (result.draining.nodes_to_add, result.after.unplaced[0].count) == (0, 1)


def test_distinct_hosts_needs_a_node_for_each_replica():
    fleet = placed(FOUR, (group("web", 4, spec=DISTINCT), [0, 1, 2, 3]))
    assert plan(fleet, growth_percent=1000).draining.nodes_to_add == 41


def test_a_new_job_needs_room_in_one_piece():
    fleet = placed(FOUR, (group("web", 4, memory=5000), [0, 1, 2, 3]))
    assert plan(fleet, new_job=NewJob(count=4, memory_bytes=3 * GIB)).fits
    assert not plan(fleet, new_job=NewJob(memory_bytes=4 * GIB)).fits


def test_advice_that_fits_no_node_is_unplaced_and_its_room_is_not_given_away():
    result = plan(FULL, advised=SMALLER | {"job0": TaskAsk("job0", 100, 9000)}, recommendations=True)
    [unplaced] = result.unplaced
    assert (unplaced.group, result.draining.nodes, result.draining.nodes_to_add) == ("job0", [], 0)
    assert "more than any node" in unplaced.reason


def test_a_job_that_no_node_admits_does_not_stop_the_draining():
    result = plan(placed(FOUR, (group("web"), [0]), (group("lost", datacenters=("mars",)), [])))
    assert (result.fits, len(result.draining.nodes)) == (False, 2)


def test_a_node_that_is_overfull_today_keeps_its_tasks_until_the_scenario_makes_it_worse():
    fleet = placed([host("a", memory=8192, memory_bytes=4 * GIB)], (group("web", 3, memory=3000), [0, 0, 0]))
    assert plan(fleet).fits
    assert "More is asked of a" in plan(fleet).caveats[0]
    assert plan(fleet, memory_factor=1).unplaced[0].count == 2


def test_shapes_are_cheapest_first_with_system_jobs_reserves_and_spares():
    hosts = [replace(each, memory_mib=7168, reserved_memory_mib=1024) for each in FOUR]
    fleet = scheduled(hosts, [group("logs", type="system"), group("web", 12, memory=2048)])
    sizes = [("tiny", 2, 1), ("same", 8, 100), ("double", 16, 120), ("half", 4, 50), ("unpriced", 64, None)]
    result = plan(fleet, shapes=tuple(Shape(name, 4, gib * GIB, price) for name, gib, price in sizes))
    assert [(each.shape.name, each.node_count, each.monthly_cost) for each in result.shapes] == [
        ("double", 3, 360),
        ("same", 5, 500),
        ("half", 13, 650),
        ("unpriced", 2, None),
        ("tiny", None, None),
    ]
    assert "more than any node" in result.shapes[-1].unplaced[0].reason


def test_constraints_still_hold_on_another_shape():
    hosts = [host(name, datacenter=name) for name in "abc"]
    fleet = placed(hosts, *((group(name, datacenters=(name,)), [h]) for h, name in enumerate("abc")))
    shapes = (Shape("huge", 64, 256 * GIB),)
    assert [plan(fleet, shapes=shapes, spare_nodes=spares).shapes[0].node_count for spares in (0, 1)] == [3, 6]


def test_headroom_is_stranded_beside_a_full_resource():
    hosts = [host("a"), host("b"), host("closed", is_eligible=False)]
    headroom = plan(placed(hosts, (group("cpu", cpu=4000, memory=4096), [0]), (group("memory", cpu=0), [1]))).headroom
    assert headroom.free == Amount(4, 11 * GIB)
    assert headroom.stranded == Amount(0, (4 + 2) * GIB)
    assert headroom.largest_by_memory == headroom.largest_by_cpu == Amount(4, 7 * GIB)


def test_losses_name_what_has_no_place_and_what_is_in_one_place():
    hosts = [host("a", datacenter="east"), host("b", datacenter="east"), host("c", datacenter="west")]
    fleet = placed(hosts, (group("db", 2, memory=5000), [0, 1]), (group("web", 2, memory=2000), [2, 2]))
    found = plan(fleet).resilience
    assert [(loss.name, loss.unplaced[0].group) for loss in found.nodes] == [("a", "db"), ("b", "db")]
    assert [(loss.name, sum(each.count for each in loss.unplaced)) for loss in found.datacenters] == [
        ("east", 2),
        ("west", 0),
    ]
    assert found.concentrated == [Concentration("web", 2, "node", "c"), Concentration("db", 2, "datacenter", "east")]


def test_spreading_takes_more_nodes_and_loses_less_with_each():
    fleet = scheduled([host(f"n{number}") for number in range(20)], [group(f"job{number}") for number in range(40)])
    spread, packed = plan(fleet, algorithm="spread").scheduling
    assert (spread.algorithm, packed.algorithm) == ("spread", "binpack")
    assert packed.nodes_used.most < spread.nodes_used.least
    assert packed.services_lost.least > spread.services_lost.most


def test_an_empty_fleet_keeps_one_node():
    assert len(plan(placed(FOUR), spare_nodes=0, shapes=(Shape("m", 1, GIB),)).after.nodes) == 1


def test_a_result_is_repeatable_storable_and_reported_in_order():
    fleet, shares = mixed_fleet(1, 12, 80), []
    scenario = {"growth_percent": 10, "shapes": (Shape("m", 32, 64 * GIB, 100),)}
    result = plan(fleet, progress=lambda share, doing: shares.append(share), **scenario)
    assert msgspec.json.decode(msgspec.json.encode(result), type=Result) == result == plan(fleet, **scenario)
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
