import numpy as np
import pytest

from capacity.history.codec import decode_samples
from capacity.history.models import Summary
from capacity.packing.usage import Start
from capacity.planning.charts import read_charts
from capacity.planning.recorded import system_use, usage_of
from capacity.recommendations.models import Recommendation
from capacity.recommendations.refreshing import refresh_workloads
from capacity.units import DAY, GIB, MIB
from tests.support.past import record, times, workload_named

pytestmark = pytest.mark.django_db


def test_charts_read_together_are_as_the_codec_gives_them():
    random = np.random.default_rng(0)
    for number, names in enumerate([["cpu_cores"], ["memory_ask_bytes"], ["cpu_cores", "memory_ask_bytes"]]):
        time = times(3, step=300)[random.random(864) < 0.8]
        values = np.where(random.random(len(time)) < 0.1, np.nan, random.integers(0, 10**12, len(time)))
        record(workload_named(str(number)), time, step=300, instances="ab", **dict.fromkeys(names, values))
    blobs = list(Summary.objects.values_list("chart", flat=True))
    [(_, charts)] = read_charts(enumerate(blobs), ["cpu_cores", "memory_ask_bytes"])
    for row, samples in enumerate(map(decode_samples, blobs)):
        steps = samples.time % DAY // 300
        assert np.flatnonzero(charts.seconds[row]).tolist() == steps.tolist()
        assert set(charts.instances()[row, steps]) == {2}
        for name, grid in charts.values.items():
            np.testing.assert_allclose(grid[row, steps], samples.column(name), rtol=1e-6)


def test_workloads_share_one_clock_whatever_their_samples_length(django_assert_num_queries):
    fine, hourly, blank = (workload_named(name) for name in ("fine", "hourly", "blank"))
    record(fine, times(2, 1.5, 60), step=60, instances="ab", cpu_cores=0.5, memory_peak_bytes=GIB)
    record(hourly, times(2, 1), memory_peak_bytes=np.arange(24) * MIB)
    record(workload_named("not asked for"), times(5), cpu_cores=1)
    with django_assert_num_queries(2):
        usage = usage_of({"f": fine, "h": hourly, "b": blank})
    assert usage.cpu_cores.shape == (3, 14 * 288)
    assert (usage.since + usage.steps * usage.step_seconds).tolist() == times(2, 1, 300).tolist()
    cpu, memory = usage.cpu_cores[:, usage.steps], usage.memory_bytes[:, usage.steps]
    np.testing.assert_array_equal(cpu[usage.rows["f"]], [0.5] * 144 + [np.nan] * 144)
    np.testing.assert_array_equal(memory[usage.rows["h"]], np.arange(24).repeat(12) * MIB)
    assert np.isnan([cpu[usage.rows["h"]], memory[usage.rows["b"]]]).all()


def test_without_recent_history_there_is_no_usage():
    old = workload_named("old")
    record(old, times(17, 16), cpu_cores=1)
    assert usage_of({}) is usage_of({"old": old}) is None
    assert len(usage_of({"old": old}, days=20).steps) == 288


def test_a_start_is_the_learned_spike_or_the_usual_use_or_else_the_peak():
    workload = workload_named("api")
    record(workload, times(3), cpu_cores=0.5, memory_peak_bytes=[3 * GIB] + [GIB] * 71)
    refresh_workloads([workload.pk], {})
    workload.refresh_from_db()
    assert usage_of({"api": workload}).starts == {"api": Start(None, 3 * GIB)}
    Recommendation.objects.update(findings={})
    assert usage_of({"api": workload}).starts == {"api": Start(0.5, GIB)}
    Recommendation.objects.update(startup={"seconds": 60, "cpu_cores": 2, "memory_bytes": MIB})
    assert usage_of({"api": workload}).starts == {"api": Start(2, GIB)}


def test_the_system_uses_what_tasks_do_not_and_a_busy_moment_does_not_count(make_node):
    calm, skewed, busy = (
        make_node(name, cpu_used_cores=cores, memory_used_bytes=used)
        for name, cores, used in [("calm", 0.75, 3 * GIB), ("skewed", 0.25, MIB), ("busy", 8, 3 * GIB)]
    )
    for node in (calm, skewed, busy):
        node.start("api", using=GIB)
    record(busy.row, times(1), cpu_cores=1, memory_mean_bytes=3 * GIB)
    nodes = [calm.row, skewed.row, busy.row, make_node("silent").row]
    use = system_use(nodes)
    assert [use[node.pk] for node in nodes] == [(0.25, 2 * GIB), (0, 0), (1, 2 * GIB), (0, 0)]
