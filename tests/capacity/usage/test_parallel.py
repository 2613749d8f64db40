import os
import subprocess
import sys

import pytest

from capacity.project.cli import main
from capacity.units import DAY, HOUR, MIB
from capacity.usage import recommend
from capacity.usage.parallel import map_range
from tests.capacity.usage.files import rows

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks"),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]


def test_results_come_in_order_from_several_processes():
    indexes, processes = zip(*map_range(lambda index: (index, os.getpid()), 8, 3), strict=True)
    assert (indexes, len(set(processes))) == (tuple(range(8)), 3)


def test_the_share_of_a_process_that_dies_is_still_done():
    parent = os.getpid()
    assert map_range(lambda index: index if os.getpid() == parent else os._exit(1), 5, 2) == [0, 1, 2, 3, 4]


def test_a_large_file_gets_the_same_advice_on_one_core(save, capsys, monkeypatch):
    times = range(0, 2 * DAY, HOUR)
    numbers = [number for number in range(201) for _ in times]
    names, memory = [f"w{number}" for number in numbers], [(100 + 7 * number) * MIB for number in numbers]
    arguments = ["recommend", str(save(rows([*times] * 201, workload=names, memory_bytes=memory))), "--format=csv"]
    forked = subprocess.run([sys.executable, "-m", "capacity.project.cli", *arguments], capture_output=True, check=True)
    monkeypatch.setattr(recommend, "usable_cores", lambda: 1)
    main(arguments)
    assert (forked.stdout.decode(), forked.stderr) == (capsys.readouterr().out, b"")
