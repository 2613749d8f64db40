import math
from dataclasses import replace

import pytest

from capacity.errors import UserError
from capacity.packing.model import Fleet, TaskAsk
from capacity.packing.scenario import BalanceTarget, NewJob, Scenario, Shape
from capacity.packing.supposing import check_scenario, supposed_groups, supposed_hosts
from capacity.units import GIB
from tests.capacity.packing.plans import group, host, mixed_fleet, placed, plan

ONE_NODE = placed([host("a")], (group("web"), [0]))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"cpu_factor": -1}, "CPU factor must be from 0.1 to 100, not -1"),
        ({"memory_factor": math.nan}, "memory factor"),
        ({"growth_percent": -5}, "Growth"),
        ({"growth_percent": math.inf}, "Growth"),
        ({"spare_nodes": 10**9}, "spare nodes"),
        ({"seed": -1}, "seed"),
        ({"shapes": (Shape("m", 4, 0),)}, "memory of the shape 'm'"),
        ({"shapes": (Shape("m", 0, GIB),)}, "cores of the shape 'm'"),
        ({"shapes": (Shape("m", 4, GIB, -3),)}, "price of the shape 'm'"),
        ({"shapes": (Shape("m", 4, GIB, math.nan),)}, "price of the shape 'm'"),
        ({"shapes": (Shape(" ", 4, GIB),)}, "name"),
        ({"new_job": NewJob(count=10**7, cpu_cores=1)}, "count"),
        ({"new_job": NewJob(cpu_cores=math.nan)}, "CPU"),
        ({"new_job": NewJob(memory_bytes=-1)}, "memory"),
        ({"new_job": NewJob()}, "asks for nothing"),
        ({"new_job": NewJob(spec={"TaskGroups": 3})}, "job"),
    ],
)
def test_nonsense_is_refused_by_name(fields, message):
    with pytest.raises(UserError, match=message):
        check_scenario(Scenario(**fields))


def test_a_plan_needs_nodes_sane_prices_and_shares_that_add_up():
    with pytest.raises(UserError, match="no nodes"):
        plan(Fleet([], [], []))
    with pytest.raises(UserError, match="price of the node 'a'"):
        plan(placed([host("a", monthly_price=-1)]))
    with pytest.raises(UserError, match="sum of the shares"):
        plan(ONE_NODE, target=BalanceTarget(percent_by_value={"a": 70, "b": 70}))


def test_a_new_job_larger_than_every_node_names_the_ask_and_the_largest_node():
    fleet = placed([host("small"), host("large", 8000, 16384)])
    with pytest.raises(UserError, match=r"1.00 cores and 64.0 GiB.* large, can hand out 8.00 cores and 16.0 GiB"):
        plan(fleet, new_job=NewJob(cpu_cores=1, memory_bytes=64 * GIB))


def test_factors_are_of_the_machine_and_leave_the_reserved_alone():
    doubled = replace(host("a"), cpu_mhz=7500, memory_mib=15_360, reserved_cpu_mhz=500, reserved_memory_mib=1024)
    [tripled] = supposed_hosts([doubled], Scenario(memory_factor=3))
    assert (tripled.cpu_mhz, tripled.memory_mib, tripled.memory_bytes) == (7500, 3 * 8192 - 1024, 8 * GIB)
    assert supposed_hosts([doubled], Scenario(cpu_factor=2, memory_factor=2)) == [doubled]


@pytest.mark.parametrize("percent", [3, 20, 50, 130])
def test_growth_adds_up_in_replicas_and_memory_and_spares_system_jobs(percent):
    fleet = mixed_fleet(0, 30, 600)
    [system, *grown], before = supposed_groups(fleet, Scenario(growth_percent=percent), {}), fleet.groups[1:]
    assert system is fleet.groups[0]
    assert abs(sum(g.count for g in grown) - sum(g.count for g in before) * (1 + percent / 100)) <= 0.5
    assert all(abs(new.count - old.count * (1 + percent / 100)) < 1 for new, old in zip(grown, before, strict=True))
    memory = [sum(g.count * g.size.memory_mib for g in groups) for groups in (before, grown)]
    assert memory[1] / memory[0] == pytest.approx(1 + percent / 100, abs=0.01)


def test_advice_counts_only_when_asked_for_and_keeps_the_lifecycle():
    tasks = (TaskAsk("init", 100, 3000, phase="prestart"), TaskAsk("main", 100, 4000))
    fleet = placed([host("a")], (replace(group("web"), tasks=tasks), [0]))
    advised = {"main": TaskAsk("main", 100, 500), "init": TaskAsk("init", 100, 2000)}
    assert supposed_groups(fleet, Scenario(), advised)[0].size.memory_mib == 4000
    assert supposed_groups(fleet, Scenario(recommendations=True), advised)[0].size.memory_mib == 2000


def test_a_new_job_may_be_nomad_json_with_its_constraints():
    task = {"Name": "t", "Driver": "docker", "Resources": {"CPU": 100, "MemoryMB": 64}}
    spec = {"ID": "api", "Datacenters": ["mars"], "TaskGroups": [{"Name": "g", "Count": 2, "Tasks": [task]}]}
    [unplaced] = plan(ONE_NODE, new_job=NewJob(spec=spec)).unplaced
    assert (unplaced.group, unplaced.count) == ("default/api/g", 2)
    assert "datacenter mars" in unplaced.reason
