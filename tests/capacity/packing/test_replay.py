import numpy as np
import pytest

from capacity.packing.model import Group, Host, TaskAsk
from capacity.packing.replay import replay
from capacity.packing.results import Amount
from capacity.packing.usage import Start, Usage
from capacity.units import GIB, HOUR

GAP = np.nan
STEP_MINUTES = 360  # four steps a day


def host(name="a", **more):
    """Four cores and 10 GiB, which a factor has tripled for the scheduler."""
    return Host(name, name, 12_000, 30 * 1024, 4, 10 * GIB, **more)


def task(name, gib=1, mhz=1000, **more):
    return TaskAsk(name, mhz, gib * 1024, **more)


def group(*tasks, **more):
    return Group(tasks[0].workload, "", 1, tasks, **more)


def usage(starts=None, **rows):
    """The same numbers are cores and GiB."""
    table = np.array(list(rows.values()), np.float32)
    return Usage({name: row for row, name in enumerate(rows)}, 0, 6 * HOUR, table, table * GIB, starts or {})


def alone(one_group, recorded):
    risk, [node] = replay([host()], [one_group], [[0]], recorded)
    return risk, node


def test_workloads_that_peak_together_overflow_and_those_that_take_turns_do_not():
    recorded = usage(x=[6, 1, 1, 1] + [1] * 4, y=[6, 1, 1, 1] + [1] * 4, z=[1, 1, 6, 1] + [1] * 4)
    groups = [group(task(name)) for name in "xyz"]
    risk, (together, in_turn, empty) = replay([host("a"), host("b"), host("c")], groups, [[0, 1], [0], [1]], recorded)
    assert (together.memory_overflow_minutes, in_turn.memory_overflow_minutes) == (STEP_MINUTES, 0)
    assert (together.peak, in_turn.peak, empty.peak) == (Amount(12, 12 * GIB), Amount(7, 7 * GIB), Amount(0, 0))
    assert together.used == Amount(3.25, 3.25 * GIB)
    assert (risk.days, risk.measured_share, risk.cpu_contention_minutes) == (2, 1, 3 * STEP_MINUTES)
    # The empty node does not thin out the shares.
    assert (risk.overflow_node_day_share, risk.contention_node_minute_share) == (1 / 4, 3 / 16)


def test_replicas_and_the_system_count_and_a_full_node_does_not_overflow():
    hosts = [host("full"), host("over", system_bytes=GIB, system_cores=0.5)]
    _, (full, over) = replay(hosts, [group(task("x"))], [[0] * 5 + [1] * 5], usage(x=[2, 0.8]))
    assert (full.memory_overflow_minutes, full.cpu_contention_minutes) == (0, STEP_MINUTES)
    assert (over.memory_overflow_minutes, over.cpu_contention_minutes) == (STEP_MINUTES, 2 * STEP_MINUTES)


def test_a_task_with_no_history_uses_what_it_asks():
    groups = [group(task("x", 2)), group(task("new", 4, mhz=3000)), group(task("blank", 2, mhz=0, cores=2))]
    hosts = [host("a", mhz_per_core=2000), host("b", mhz_per_core=2000)]
    risk, (mixed, unknown) = replay(hosts, groups, [[0], [0, 1, 1, 1], [0]], usage(x=[1, 1], blank=[GAP, GAP]))
    assert mixed.peak == mixed.storm == Amount(1 + 1.5 + 2, 7 * GIB)
    assert unknown is None
    assert (risk.measured_share, risk.memory_overflow_minutes) == (0.1, 2 * STEP_MINUTES)


@pytest.mark.parametrize("recorded", [None, usage(other=[1]), usage(x=[GAP]), usage(x=[])])
def test_with_no_history_the_risk_is_unknown(recorded):
    assert alone(group(task("x")), recorded) == (None, None)


def test_a_gap_of_a_service_is_filled_from_the_same_time_of_day_and_that_of_a_batch_job_is_idle():
    recorded = usage(x=[1, 11, 1, 1, GAP, GAP, GAP, 1], other=[1] * 8)
    risk, service = alone(group(task("x")), recorded)
    _, batch = alone(group(task("x"), type="batch"), recorded)
    assert (service.used.cpu_cores, service.memory_overflow_minutes) == (28 / 8, 2 * STEP_MINUTES)
    assert (batch.used.cpu_cores, batch.memory_overflow_minutes) == (15 / 8, STEP_MINUTES)
    assert risk.measured_share == 1
    assert np.isnan(recorded.cpu_cores).sum() == 3


def test_a_time_of_day_that_was_never_measured_takes_the_ask():
    risk, node = alone(group(task("x", 5)), usage(x=[GAP, GAP, GAP, 2], other=[1] * 4))
    assert node.used == Amount(2, 17 / 4 * GIB)  # its CPU ask is below its peak
    assert risk.measured_share == 0.25


def test_time_in_which_nothing_was_measured_is_not_replayed():
    risk, _ = alone(group(task("x")), usage(x=[GAP, GAP, 11, 1, 1, 1] + [GAP] * 4 + [1] * 4))
    assert (risk.days, risk.overflow_node_day_share) == (2, 0.5)


def test_prestart_and_main_tasks_never_overlap_and_sidecars_run_beside_both():
    tasks = task("main"), task("init", phase="prestart"), task("proxy", phase="sidecar")
    recorded = usage({"main": Start(6, 4 * GIB)}, main=[3, 3], init=[5, GAP], proxy=[1, 1])
    _, node = alone(group(*tasks), recorded)
    assert (node.peak, node.used, node.storm) == (Amount(6, 6 * GIB), Amount(5, 5 * GIB), Amount(7, 6 * GIB))


def test_an_unmeasured_prestart_task_counts_in_the_storm_only():
    tasks = task("main"), task("init", 11, phase="prestart"), task("cleanup", 20, phase="poststop")
    risk, node = alone(group(*tasks), usage(main=[1, 1]))
    assert (node.peak.memory_bytes, node.storm.memory_bytes, risk.storm_overflow_nodes) == (GIB, 11 * GIB, ["a"])


def test_a_restart_storm_overflows_a_node_that_is_calm_otherwise():
    recorded = usage({"x": Start(None, 4 * GIB)}, x=[0.5, 1])
    risk, (three, _) = replay([host("a"), host("b")], [group(task("x"))], [[0, 0, 0, 1, 1]], recorded)
    assert (risk.memory_overflow_minutes, risk.storm_overflow_nodes, three.storm) == (0, ["a"], Amount(3, 12 * GIB))
