"""Time `trimtab recommend` on a Parquet trace and on its first 1,000 rows, beside a bare read by polars.

python tests/benchmarks/recommend_speed.py TRACE.parquet
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

BASELINE = (
    "import sys, polars as pl; "
    "pl.read_parquet(sys.argv[1]).group_by('workload').agg(pl.col('memory_bytes').quantile(0.95))"
)
READER = "import sys, pathlib; from capacity.usage.read import read_usage; read_usage(pathlib.Path(sys.argv[1]))"


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(title, arguments, repeats):
    """Medians over whole processes, so that imports count."""
    walls, cpus = [], []
    for _ in range(repeats):
        began, cpu_before = time.perf_counter(), children_cpu_seconds()
        subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True)
        walls.append(time.perf_counter() - began)
        cpus.append(children_cpu_seconds() - cpu_before)
    wall, cpu = statistics.median(walls), statistics.median(cpus)
    print(f"{title:<36}{wall:6.2f} s wall {cpu:6.2f} s CPU")
    return wall, cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    trace, repeats = arguments.trace, arguments.repeats
    recommend = ["-m", "capacity.project.cli", "recommend"]

    with tempfile.TemporaryDirectory() as folder:
        small = Path(folder, "small.csv")
        pl.read_parquet(trace, n_rows=1000).write_csv(small)
        measure("recommend, 1,000 rows of CSV", [*recommend, small], repeats)
    bare_wall, bare_cpu = measure("polars: read, one quantile each", ["-c", BASELINE, trace], repeats)
    measure("read and check the trace", ["-c", READER, trace], repeats)
    wall, cpu = measure("recommend, the trace", [*recommend, trace, "--format", "json"], repeats)
    print(f"recommend takes {wall / bare_wall:.1f} times polars' wall time and {cpu / bare_cpu:.1f} times its CPU")


if __name__ == "__main__":
    main()
