"""Import a day of a Nomad fleet, twice: python -m tests.capacity.prometheus.benchmark [TASKS]"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from capacity.units import DAY, MIB
from tests.capacity.prometheus.fleet import MIDNIGHT, task
from tests.support.prometheus import Series, prometheus
from tests.support.site import TRIMTAB, clean_environment

REPLICAS, TASKS_PER_NODE, SCRAPE_SECONDS = 4, 20, 30


def write_fleet(folder, tasks):
    series, random = Series(folder), np.random.default_rng(0)
    times = np.arange(MIDNIGHT - DAY + 3, MIDNIGHT, SCRAPE_SECONDS)
    for number in range(tasks):
        rss, cache = random.integers(100 * MIB, 120 * MIB, (2, len(times)))
        place = {"alloc": f"a{number}", "host": f"n{number // TASKS_PER_NODE}"}
        percent = random.gamma(2, 10, len(times)).round(2)
        task(series, f"j{number // REPLICAS}", times, **place, percent=percent, rss=rss, cache=cache, usage=rss + cache)
    return series.write_blocks()


def measure(url, data_dir):
    began = time.monotonic()
    environment = clean_environment(TRIMTAB_DATA_DIR=str(data_dir))
    process = subprocess.Popen([TRIMTAB, "import", "--prometheus", url], env=environment, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    cpu_seconds = used.ru_utime + used.ru_stime
    print(f"{time.monotonic() - began:.1f} s, {cpu_seconds:.1f} CPU-seconds, {used.ru_maxrss // 1024} MiB", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as folder, prometheus(write_fleet(Path(folder), int([*sys.argv, 1000][1]))) as url:
        for _ in range(2):
            measure(url, Path(folder, "data"))
