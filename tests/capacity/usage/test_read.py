import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from capacity.sizing.samples import merge
from capacity.units import GIB, MIB
from capacity.usage.read import read_usage
from tests.capacity.usage.files import T, contents, rows


def test_one_workload_per_environment_and_name(read):
    usage = read(rows([0, 0, 60, 120], workload=["b", "a", "a", "a"], environment=["qa", "qa", None, "qa"]))
    assert [(each.environment, each.name, len(each.samples)) for each in usage] == [
        (None, "a", 1),
        ("qa", "a", 2),
        ("qa", "b", 1),
    ]
    assert (len(usage), usage.rows, usage.first_time, usage.last_time, usage.end_time) == (3, 4, T, T + 120, T + 240)


def test_a_repeated_row_counts_once_with_its_highest_values(samples):
    read = samples(rows([60, 0, 60], cpu_cores=[0.2, 0.1, 0.3], memory_bytes=[9 * MIB, MIB, None], oom_kills=1))
    assert read.time.tolist() == [T, T + 60]
    assert read.values["cpu_cores"].tolist() == [0.1, 0.3]
    assert read.values["memory_peak_bytes"].tolist() == [MIB, 9 * MIB]
    assert read.values["oom_kills"].sum() == 2


def test_peaks_are_rounded_up_as_history_keeps_them(samples):
    assert samples(rows([0], memory_bytes=5 * MIB + 1)).values["memory_peak_bytes"].tolist() == [6 * MIB]


def test_empty_is_unmeasured_and_zero_is_measured(samples):
    read = samples(f"workload,time,cpu_cores,memory_bytes\napi,{T},,\napi,{T + 60},0,\n")
    assert list(read.values) == ["cpu_cores"]
    assert_array_equal(read.values["cpu_cores"], [np.nan, 0])


def test_the_ask_is_the_memory_limit_where_there_is_none(samples):
    read = samples(
        rows([0, 60, 120, 180], memory_ask_bytes=[GIB, GIB, GIB, 0], memory_limit_bytes=[2 * GIB, None, 0, 0])
    )
    assert_array_equal(read.values["memory_ask_bytes"], [GIB, GIB, GIB, np.nan])
    assert_array_equal(read.values["memory_limit_bytes"], [2 * GIB, GIB, GIB, np.nan])


def test_a_cpu_ask_is_no_limit(samples):
    assert "cpu_limit_cores" not in samples(rows([0], cpu_ask_cores=2, cpu_limit_cores=0)).values


def test_shifting_moves_times_and_starts_together(read):
    usage = read(rows([0, 120], instance=["a", "b"]))
    moved = usage.shifted(1000)
    (workload,) = moved
    assert (moved.first_time, moved.end_time) == (T + 1000, usage.end_time + 1000)
    assert [run.started_at for run in workload.samples.runs] == [None, T + 1120]
    assert usage.first_time == T


def test_unknown_columns_are_reported(read):
    assert list(read(rows([0], memory_limit=GIB)).notes()) == ["ignoring unknown columns: 'memory_limit'"]


def test_names_that_differ_only_in_case_stay_apart_with_a_note(read):
    usage = read(rows([0, 60], workload=["api", "API"]))
    assert len(usage) == 2
    assert list(usage.notes()) == ["'API' and 'api' look alike, but are read as two workloads"]


def test_parquet_types_read_like_plain_ones(read):
    plain = rows([0, 60], instance="7", cpu_ask_cores=0.1)
    typed = pl.DataFrame(plain).with_columns(
        pl.col("workload").cast(pl.Categorical),
        pl.col("instance").cast(pl.Int8),
        pl.col("cpu_cores").cast(pl.Decimal(6, 3)),
        pl.col("cpu_ask_cores").cast(pl.Float32),
        pl.from_epoch("time").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"),
        started_at=None,
        node=None,
        oom_kills=None,
    )
    assert contents(read(typed.to_dict())) == contents(read(plain))


ROW = st.fixed_dictionaries(
    {
        "workload": st.sampled_from("ab"),
        "instance": st.sampled_from(["x", "y", None]),
        "version": st.sampled_from(["1", "2", None]),
        "started_at": st.sampled_from([T - 500, T, None]),
        "time": st.integers(0, 12).map(lambda step: T + 30 * step),
        "cpu_cores": st.integers(0, 4000).map(lambda millicores: millicores / 1000),
    }
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(ROW, min_size=1, max_size=25), st.randoms())
def test_order_repeats_and_format_do_not_matter(tmp_path_factory, records, random):
    folder = tmp_path_factory.mktemp("usage")
    pl.DataFrame(records).write_parquet(folder / "once.parquet")
    pl.DataFrame(random.sample(records * 2, 2 * len(records))).write_csv(folder / "twice.csv")
    usage = read_usage(folder / "once.parquet")
    assert contents(read_usage(folder / "twice.csv")) == contents(usage)
    assert contents(each._replace(samples=merge([each.samples])) for each in usage) == contents(usage)
