import numpy as np
import pytest
from django.db.models import F

from capacity.accounts import audit
from capacity.fleet.models import Environment, Node, Workload
from capacity.packing.model import Host
from capacity.planning import trends
from capacity.planning.daily import DailyTotal
from capacity.planning.tasks import add_up_days
from capacity.recommendations.forgetting import forget_history
from capacity.units import GIB
from tests.support.past import record, times, workload_named

pytestmark = pytest.mark.django_db
HOSTS = [Host("a", "a", 48_000, 96 * 1024, 8, 32 * GIB, mhz_per_core=2000)]
CPU_ASKED, CPU_USED, MEMORY_ASKED, MEMORY_USED = range(4)


@pytest.fixture(autouse=True)
def _no_hurry(monkeypatch):
    monkeypatch.setattr(trends, "REFRESH_SECONDS", 600)


def forecasts():
    return trends.forecasts_of(list(Environment.objects.values_list("id", flat=True)), HOSTS)


def test_it_is_the_peak_of_the_sum_over_instances_and_environments_against_each_capacity():
    time = times(14)
    by_day = time // 3600 % 24 < 12
    asks = {"memory_ask_bytes": 4 * GIB, "memory_peak_bytes": GIB}
    record(workload_named("day"), time, instances="abc", cpu_cores=by_day, cpu_ask_cores=2, cpu_limit_cores=9, **asks)
    record(workload_named("night", "qa"), time, cpu_cores=2 * ~by_day, cpu_ask_cores=1, **asks)
    assert [(each.resource, each.measure, each.past, each.capacity) for each in forecasts()] == [
        ("cpu", "asked", [7] * 14, 24),
        ("cpu", "used", [3] * 14, 8),
        ("memory", "asked", [16 * GIB] * 14, 96 * GIB),
        ("memory", "used", [4 * GIB] * 14, 32 * GIB),
    ]
    assert forecasts()[CPU_USED].expected[0] == pytest.approx(3)


@pytest.mark.parametrize("step", [15, 240, 420, 7200])
def test_samples_that_fall_unevenly_into_steps_are_one_instance(step):
    record(workload_named("api"), times(1, step=step), step=step, cpu_cores=1)
    assert forecasts()[CPU_USED].past == pytest.approx([1], rel=0.1)


def test_closed_days_are_read_once_and_follow_imports_and_deletions(django_assert_num_queries):
    api, late = workload_named("api"), workload_named("late")
    record(api, times(20.25), cpu_cores=1)
    assert forecasts()[CPU_USED].past == [1] * 20  # without the part of its first day
    with django_assert_num_queries(6):
        forecasts()
    record(late, times(20, 19), cpu_cores=2)
    record(late, times(20, 19), cpu_cores=3)  # a sealed day gets a second summary
    assert forecasts()[CPU_USED].past == [4] + [1] * 19
    forget_history(audit.COMMAND_LINE, api)
    assert forecasts()[CPU_USED].past == [3] + [None] * 19


def test_a_page_leaves_a_long_history_to_the_worker(monkeypatch):
    monkeypatch.setattr(trends, "REFRESH_SECONDS", 0)
    record(workload_named("api"), times(4), cpu_cores=1)
    assert forecasts()[CPU_USED].summary.endswith("has 1. Some days are still being added up.")
    add_up_days()
    assert forecasts()[CPU_USED].summary.endswith("has 4.")


def test_an_outage_is_unknown_while_a_node_that_has_gone_and_an_idle_day_are_not(make_node):
    api = workload_named("api", "default")
    for name, time in {"steady": times(8), "flaky": np.r_[times(8, 6), times(5)], "gone": times(8, 3)}.items():
        node = make_node(name)
        node.report()
        record(node.row, time, cpu_cores=2)
        record(api, time[time < times(1)[0]], instances=[name], cpu_cores=1)
    assert forecasts()[CPU_USED].past == [3, 3, None, 3, 3, None, None, None]
    Node.objects.filter(name="gone").update(reported_at=None)
    assert forecasts()[CPU_USED].past == [3, 3, None, 3, 3, 2, 2, 0]


def test_asks_that_no_agent_sees_count_from_the_inventory_and_use_says_what_it_lacks():
    seen = workload_named("seen", instance_count=1, memory_ask_bytes=GIB)
    unseen = workload_named("unseen", instance_count=3, memory_ask_bytes=GIB)
    record(seen, times(14), memory_ask_bytes=GIB, memory_peak_bytes=GIB)
    add_up_days()
    assert forecasts()[MEMORY_ASKED].expected[-1] == pytest.approx(4 * GIB)
    Workload.objects.filter(pk=unseen.pk).update(instance_count=0)
    add_up_days()
    DailyTotal.objects.filter(memory_asked_bytes=None).delete()
    DailyTotal.objects.update(day=F("day") - 1)
    *_, asked, used = forecasts()
    assert (asked.past[-2:], used.past[-2:]) == ([GIB, 4 * GIB], [GIB, GIB])
    assert used.summary.endswith("up to 75% of the asked memory is not measured.")


def test_caps_above_the_capacity_are_not_running_out():
    record(workload_named("api", instance_count=1, cpu_limit_cores=99), times(2), cpu_cores=1, cpu_limit_cores=99)
    add_up_days()
    asked = forecasts()[CPU_ASKED]
    assert (asked.past, asked.summary) == ([], "Nothing here reserves CPU, and a cap is no reservation.")


def test_nothing_gives_no_numbers():
    assert [(each.capacity, each.past, each.days) for each in trends.forecasts_of([], [])] == [(None, [], [])] * 4
