"""CPU time and size of digests and advice on a trace: python -m tests.benchmarks.sizing_speed TRACE.parquet"""

import argparse
import time

import numpy as np
import polars as pl

from capacity.sizing.advice import Context
from capacity.sizing.advise import advise
from capacity.sizing.digest import Digest, digest_days
from capacity.sizing.samples import COLUMNS, Run, Samples, merge
from capacity.units import DAY

ADVISED_DAYS = 14


def read_workloads(path):
    """Each workload as one instance, which is what the public traces hold."""
    for rows in pl.read_parquet(path).rename({"memory_bytes": "memory_peak_bytes"}).partition_by("workload"):
        times = rows["time"].cast(pl.Int64).to_numpy()
        seconds = np.full(len(times), int(np.median(np.diff(np.unique(times)))))
        values = {name: rows[name].cast(pl.Float64).to_numpy() for name in COLUMNS if name in rows}
        yield merge([Samples([Run("only")], np.zeros(len(times), np.int64), times, seconds, values)]).rounded()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace")
    rows, sizes, digest_seconds, advice_seconds = 0, [], 0, []
    for samples in read_workloads(parser.parse_args().trace):
        began = time.thread_time()
        blobs = {day: digest.to_bytes() for day, digest in digest_days(samples).items()}
        digested = time.thread_time()
        latest = list(blobs.values())[-ADVISED_DAYS:]
        advise([Digest.from_bytes(blob) for blob in latest], Context((max(blobs) + 1) * DAY, oversubscription=True))
        advice_seconds.append(time.thread_time() - digested)
        digest_seconds += digested - began
        rows += len(samples)
        sizes += map(len, blobs.values())
    print(f"{rows:,} rows into {len(sizes):,} stored digests: {digest_seconds:.1f} CPU-seconds")
    print(f"digest size: median {np.median(sizes):.0f} B, largest {max(sizes):,} B")
    print(f"reading {ADVISED_DAYS} digests and advising: {1000 * np.mean(advice_seconds):.2f} CPU-ms a workload")


if __name__ == "__main__":
    main()
