import numpy as np
import pytest
from hypothesis import given

from capacity.sizing.blobs import UnreadableBlobError
from capacity.sizing.digest import Digest, digest_days
from capacity.sizing.record import Record
from capacity.sizing.samples import Run, Samples, merge
from capacity.sizing.tables import Histogram, highest
from capacity.units import MIB
from tests.capacity.sizing.strategies import histories, quick
from tests.capacity.sizing.workloads import DAY, NOW, Fleet, advice_for, stored


@quick
@given(histories)
def test_a_digest_survives_storage(samples):
    for digest in digest_days(samples).values():
        assert Digest.from_bytes(memoryview(digest.to_bytes())) == digest


@quick
@given(histories)
def test_a_day_depends_on_its_own_rows_alone(samples):
    assert digest_days(samples) == {day: digest_days(samples.take(rows))[day] for day, rows in samples.rows_by_day()}


@quick
@given(histories)
def test_peaks_and_time_are_kept_exactly(samples):
    record = Record(stored(samples))
    cpu = samples.column("cpu_cores")
    assert highest(record.slices["cpu_peak_cores"]) == highest(np.fmax(cpu, samples.column("cpu_peak_cores")))
    assert highest(record.slices["memory_anon_bytes"]) == highest(samples.column("memory_anon_bytes"))
    assert highest(record.hours["memory_peak_bytes"]) == record.memory_peak_bytes
    assert record.memory_peak_bytes >= highest(samples.column("memory_peak_bytes"))
    cpu_seconds = record.cells["seconds"][record.cells["histogram"] == Histogram.CPU].sum()
    assert cpu_seconds == samples.seconds[~np.isnan(cpu)].sum()


def test_no_rows_give_no_digests():
    assert digest_days(merge([])) == {}


def test_rows_count_by_their_length():
    fleet = Fleet()
    dense = fleet.run(DAY, DAY - 10, cpu=2, step=5 / 60, started_at=None)
    assert advice_for(dense, fleet.run(DAY - 10, cpu=0.1, started_at=None)).cpu_cores < 0.11


def test_an_ordinary_day_takes_under_a_kilobyte():
    fleet = Fleet(0)
    assert len(stored(*(fleet.run(2 * DAY) for _ in range(3)))[-1].to_bytes()) < 1000


def test_thousands_of_short_runs_stay_small_and_keep_their_peak():
    count, rows = 5000, 4
    started_at = NOW - 86_400 + 17 * np.arange(count)
    runs = [Run(f"job-{index}", int(time), version=str(index)) for index, time in enumerate(started_at)]
    memory = np.random.default_rng(0).integers(100, 900, count * rows) * float(MIB)
    memory[7777] = 5000 * MIB
    time = (started_at[:, None] + 5 * np.arange(rows)).ravel()
    samples = Samples(runs, np.arange(count).repeat(rows), time, np.full(len(time), 5), {"memory_peak_bytes": memory})
    (digest,) = digest_days(samples).values()
    assert len(digest.to_bytes()) < 5000
    assert Record([digest]).memory_peak_bytes == 5000 * MIB


def test_an_unknown_format_is_named():
    blob = stored(Fleet().run(5))[0].to_bytes()
    with pytest.raises(UnreadableBlobError, match="format 9"):
        Digest.from_bytes(b"\x09" + blob[1:])


@pytest.mark.parametrize("damage", [lambda blob: b"", lambda blob: blob[:-9], lambda blob: blob[:-1] + b"?"])
def test_a_damaged_digest_is_refused(damage):
    with pytest.raises(UnreadableBlobError, match="damaged"):
        Digest.from_bytes(damage(stored(Fleet().run(5))[0].to_bytes()))
