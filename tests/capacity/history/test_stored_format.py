"""Blobs as format 1 stores them, which every later release must read. Never write these files again.

They hold ten minutes of one instance: a minute at 800 MiB and 1.5 cores, and then 100 MiB and 0.25 cores.
"""

from pathlib import Path

from capacity.history.codec import decode_batch, decode_samples
from capacity.sizing.advice import Ask, Context, Startup, Use
from capacity.sizing.advise import advise
from capacity.sizing.digest import Digest
from capacity.sizing.samples import Run
from capacity.units import GIB, MIB

STARTED_AT = 1_800_000_000


def stored(name):
    return (Path(__file__).parent / "format_1" / f"{name}.bin").read_bytes()


def test_an_upload():
    [track] = decode_batch(stored("upload")).tracks
    assert (track.task.limits.memory_limit_bytes, track.samples[0].memory_peak_bytes) == (GIB, 800 * MIB)


def test_raw_samples():
    samples = decode_samples(stored("segment"))
    assert samples.runs == [Run("n1/k", STARTED_AT, "v1", "n1", 810 * MIB)]
    assert samples.values["memory_peak_bytes"].tolist() == [800 * MIB] * 12 + [100 * MIB] * 108
    assert samples.time.tolist() == list(range(STARTED_AT, STARTED_AT + 600, 5))


def test_a_chart():
    values = decode_samples(stored("chart")).values
    assert (values["cpu_cores"].tolist(), values["starts"].tolist()) == ([0.5, 0.25], [1, 0])


def test_a_digest():
    advice = advise([Digest.from_bytes(stored("digest"))], Context(STARTED_AT + 600))
    assert advice.startup == Startup(60, 1.5, 800 * MIB)
    assert (advice.ask, advice.use) == (Ask(None, 2, GIB, GIB), Use(0.375, 151 * MIB, 800 * MIB))
