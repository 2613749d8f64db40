import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capacity.history.codec import decode_samples, encode_days
from capacity.history.rollup import roll_up
from capacity.sizing.samples import Run, Samples, merge

rows = st.lists(
    st.tuples(
        st.integers(0, 2),
        st.integers(1_700_005_000, 1_700_008_000),
        st.none() | st.floats(0, 1000),
        st.none() | st.integers(0, 2**50),
    ),
    max_size=40,
)


def samples_from(table):
    run, time, cpu, memory = np.array(table, np.float64).reshape(-1, 4).T
    values = {"cpu_cores": cpu, "memory_peak_bytes": memory, "memory_limit_bytes": memory}
    runs = [Run("a"), Run("b", 5, "v2", "n", 7), Run("b", 9)]
    return merge([Samples(runs, run.astype(np.int64), time.astype(np.int64), np.full(len(run), 5), values)])


def stored_and_read(samples):
    return merge([decode_samples(blob) for blob in encode_days(samples).values()])


def highest(samples):
    return np.fmax.reduce(samples.column("memory_peak_bytes"), initial=-1)


@given(rows)
def test_samples_come_back_as_they_were_rounded(table):
    samples = samples_from(table).rounded()
    days = {day: vars(decode_samples(blob)) for day, blob in encode_days(samples).items()}
    np.testing.assert_equal(days, {day: vars(samples.take(rows)) for day, rows in samples.rows_by_day()})


@given(rows)
def test_rounding_never_lowers_a_peak(table):
    samples = samples_from(table)
    assert highest(samples) <= highest(samples.rounded()) < highest(samples) + 2**20


@given(rows, rows)
def test_merging_ignores_order_and_repeats(one, other):
    one, other = samples_from(one), samples_from(other)
    assert encode_days(merge([one, other])) == encode_days(merge([other, one, one]))


@given(rows)
def test_peaks_and_time_survive_every_roll_up(table):
    samples = samples_from(table).rounded()
    rolled = roll_up(stored_and_read(roll_up(samples, 300)), 3600)
    assert (highest(rolled), rolled.seconds.sum()) == (highest(samples), samples.seconds.sum())


def test_means_are_weighed_by_time_and_skip_what_is_unmeasured():
    values = {"cpu_cores": np.array([4.0, 1.0, np.nan]), "oom_kills": np.full(3, np.nan)}
    samples = Samples([Run("a")], np.zeros(3, np.int64), np.array([0, 5, 60]), np.array([5, 55, 60]), values)
    rolled = roll_up(samples, 300)
    assert (rolled.values["cpu_cores"][0], rolled.values["cpu_peak_cores"][0]) == (1.25, 4)
    assert np.isnan(rolled.values["oom_kills"][0])


def test_a_blob_from_a_later_release_says_so():
    with pytest.raises(ValueError, match="format 9"):
        decode_samples(b"\x09rest")
