import errno
import os
import random

import pytest

from capacity.protocol import Batch, Limits, Sample, Task, Track
from capacity.units import DAY, GIB, KIB, MINUTE
from enforcement.agent import wire
from enforcement.agent.spool import MAX_DISK_BYTES, Spool


@pytest.fixture
def fill_disk(monkeypatch):
    def fsync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    return lambda: monkeypatch.setattr(os, "fsync", fsync)


def filled(folder, batches, **options):
    spool = Spool(folder, **options)
    for batch in batches:
        spool.add(batch)
    return spool


def test_batches_stay_in_order_until_they_are_removed(tmp_path):
    spool = filled(tmp_path, [b"one", b"two", b"three"])
    spool.remove(spool.oldest(max_bytes=1))
    assert list(filled(tmp_path, [b"four"]).oldest().values()) == [b"two", b"three", b"four"]


def test_a_chunk_is_bounded(tmp_path):
    assert len(filled(tmp_path, [bytes(400 * KIB)] * 5).oldest()) == 2


@pytest.mark.parametrize("damage", [lambda data: data[:-3], lambda data: b"", lambda data: bytes(len(data))])
def test_a_torn_file_is_counted_and_blocks_nothing(tmp_path, damage):
    filled(tmp_path, [b"one", b"two"])
    first = min(tmp_path.glob("*.gz"))
    first.write_bytes(damage(first.read_bytes()))
    (tmp_path / "000000000003.draft").write_bytes(b"half")
    assert list(Spool(tmp_path).oldest().values()) == [b"two"]
    assert Spool(tmp_path).dropped == 1
    assert not list(tmp_path.glob("*.draft"))


def test_a_full_spool_drops_the_oldest(tmp_path):
    spool = filled(tmp_path, [b"1", b"2", b"3", b"4"], max_bytes=8 * KIB)
    assert (list(spool.oldest().values()), spool.dropped) == ([b"3", b"4"], 2)


def test_a_full_disk_holds_batches_in_memory_until_there_is_room(tmp_path, fill_disk, monkeypatch):
    batches = [os.urandom(KIB) for _ in range(4)]
    fill_disk()
    spool = filled(tmp_path, batches, max_memory_bytes=3 * KIB)
    assert (list(spool.oldest().values()), spool.dropped) == (batches[2:], 2)
    monkeypatch.undo()
    spool.add(b"later")
    assert (list(Spool(tmp_path).oldest().values()), Spool(tmp_path).dropped) == ([*batches[2:], b"later"], 2)


def test_a_day_of_200_tasks_fits_even_at_5_s_samples(tmp_path):
    def sample(second):
        cores, ratios = ([round(random.random(), digits) for _ in range(n)] for digits, n in ((6, 2), (4, 3)))
        return Sample(1_800_000_000 + second, 5, *cores, *(random.randrange(GIB) for _ in range(4)), *ratios, 0)

    def track():
        task = Task(os.urandom(16).hex(), os.urandom(12).hex(), "cgroup", 1_800_000_000, None, Limits(1.5, 100))
        return Track(task, [sample(second) for second in range(0, MINUTE, 5)], GIB)

    filled(tmp_path, [wire.encode(Batch("key", [track() for _ in range(200)]))])
    (file,) = tmp_path.glob("*.gz")
    assert file.stat().st_size * DAY / MINUTE < MAX_DISK_BYTES
