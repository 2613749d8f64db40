"""Time `trimtab recommend` on a Parquet trace, and on files made from it, beside the least that polars could do.

python tests/benchmarks/recommend_speed.py TRACE.parquet [--repeats 5] [--only trace]

Each figure is the best of whole processes, so the interpreter's start and the imports count on both sides.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

# Lazy, so that it reads only the two columns that it needs.
BASELINE = """
import sys, polars as pl
scan = pl.scan_csv if sys.argv[1].endswith(".csv") else pl.scan_parquet
scan(sys.argv[1]).group_by("workload").agg(pl.col("memory_bytes").quantile(0.95)).collect()
"""
# Expressions on the trace `t`. Another process writes them, since a child starts with its parent's peak memory.
DERIVED = {
    "1000-rows.csv": "t.head(1000).sink_csv",
    "3-million-rows-by-time.csv": (
        "t.head(3_000_000).sort('time').with_columns(pl.from_epoch('time').dt.to_string('%FT%TZ')).sink_csv"
    ),
    "10000-small-workloads.parquet": (
        "t.head(3_000_000).with_columns(workload=pl.format('w{}', pl.int_range(pl.len()) // 300)).sink_parquet"
    ),
}


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_mib: float  # of the largest process

    def __str__(self):
        return f"{self.wall_seconds:6.2f} s wall {self.cpu_seconds:6.2f} s CPU {self.peak_mib:6,.0f} MiB"


def run(*arguments):
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    peak_mib = used.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)
    return Cost(time.perf_counter() - began, used.ru_utime + used.ru_stime, peak_mib)


def compare(path, repeats):
    """The two take turns, so that a busy moment is as likely to hit either."""
    commands = (["-c", BASELINE, path], ["-m", "capacity.project.cli", "recommend", path])
    rounds = [[run(*command) for command in commands] for _ in range(repeats)]
    bare, ours = (Cost(*map(min, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True))
    wall, cpu = ours.wall_seconds / bare.wall_seconds, ours.cpu_seconds / bare.cpu_seconds
    print(f"{path.name}\n  polars    {bare}\n  recommend {ours}   {wall:.1f}x wall, {cpu:.1f}x CPU", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", choices=["trace", *DERIVED])
    arguments = parser.parse_args()
    if arguments.only in (None, "trace"):
        compare(arguments.trace, arguments.repeats)
    with tempfile.TemporaryDirectory() as folder:
        for name, write in DERIVED.items():
            if arguments.only in (None, name):
                script = f"import sys, polars as pl; t = pl.scan_parquet(sys.argv[1]); {write}(sys.argv[2])"
                run("-c", script, arguments.trace, Path(folder, name))
                compare(Path(folder, name), arguments.repeats)


if __name__ == "__main__":
    main()
