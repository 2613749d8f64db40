"""Sizes from a trace's past, then replays its future: python -m tests.benchmarks.sizing_score TRACE.parquet

`trimtab recommend` sees only the history before each cut. Its answers and the peers' are packed onto nodes by
reservation (best fit, random arrival). A workload-day is an incident if the workload passed its own limit, or stood
above its reservation while its node was out of memory. No answer means that the ask stays. Columns are ratios to
KRR's, except memory_unreserved: the share of all use that is above reservations.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from capacity.units import GIB
from tests.benchmarks.sizing_peers import SLOT_SECONDS, SLOTS_PER_DAY, Sizes, peer_sizes

HISTORY_DAYS, PACKINGS = 28, 30
COLUMNS = ("memory", "incidents", "limits", "memory_unreserved", "cpu", "cpu_unreserved")


class Use(NamedTuple):
    cpu: np.ndarray
    memory: np.ndarray


class Window(NamedTuple):
    names: list[str]
    history: pl.DataFrame
    past: Use
    future: Use
    asks: Sizes


def load_window(trace, cut_day, days, node_bytes):
    """Of the workloads that ran through most of the week before the cut, and took under half a node."""
    first, cut, end = (day * SLOTS_PER_DAY for day in (max(0, cut_day - HISTORY_DAYS), cut_day, cut_day + days))
    rows = trace.filter(pl.col("slot").is_between(first, end, closed="left"))
    names = rows["workload"].unique().sort()
    cells = rows["workload"].rank("dense").to_numpy() - 1, rows["slot"].to_numpy() - first
    past, future = np.s_[: cut - first], np.s_[cut - first :]
    last_week = np.s_[cut - first - 7 * SLOTS_PER_DAY : cut - first]

    def grid(column):
        values = np.full((len(names), end - first), np.nan)
        np.fmax.at(values, cells, rows[column].cast(pl.Float64).to_numpy())
        return values

    cpu, memory = grid("cpu_cores"), grid("memory_bytes")
    keep = (np.isfinite(memory[:, last_week]).mean(1) > 0.8) & (np.nanmax(memory[:, past], 1) < node_bytes / 2)

    def ask(column, use):
        stated = np.nanmax(grid(column)[keep, last_week], 1)
        return np.where(np.isnan(stated), 2 * np.nanmax(use[keep, past], 1), stated)

    kept, memory_ask = names.filter(keep).to_list(), ask("memory_ask_bytes", memory)
    return Window(
        kept,
        rows.filter(pl.col("slot") < cut, pl.col("workload").is_in(kept)).drop("slot"),
        Use(cpu[keep, past], memory[keep, past]),
        Use(cpu[keep, future], memory[keep, future]),
        Sizes(ask("cpu_ask_cores", cpu), memory_ask, memory_ask),
    )


def trimtab_sizes(window, *options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "usage.parquet")
        window.history.write_parquet(path)
        command = [Path(sys.executable).with_name("trimtab"), "recommend", path, "--format", "json", *options]
        answers = {answer["workload"]: answer for answer in json.loads(subprocess.check_output(command))}

    def advised(name, otherwise):
        given = np.array([answers[workload][name] for workload in window.names], float)
        return np.where(np.isnan(given), otherwise, given)

    memory = advised("memory_bytes", window.asks.memory_bytes)
    limit = advised("memory_max_bytes", memory)
    answered = np.isfinite(advised("memory_bytes", np.nan))
    if (limit < np.fmax(memory, np.nanmax(window.past.memory, 1)))[answered].any():
        raise SystemExit("A limit lies below its reservation, or below a peak on record.")
    return Sizes(advised("cpu_cores", window.asks.cpu_cores), memory, limit)


def pack(reserved_bytes, node_bytes, seed):
    free, placed = np.full(len(reserved_bytes), node_bytes), np.zeros(len(reserved_bytes), int)
    for task in np.random.default_rng(seed).permutation(len(reserved_bytes)):
        size = min(reserved_bytes[task], node_bytes)
        placed[task] = np.where(free >= size, free, np.inf).argmin()
        free[placed[task]] -= size
    return placed


def mean_incident_days(demand, sizes, node_bytes):
    use = np.minimum(demand, sizes.limit_bytes[:, None])
    killed, borrowing = demand > use, use > sizes.memory_bytes[:, None]
    counts = []
    for seed in range(PACKINGS):
        placed = pack(sizes.memory_bytes, node_bytes, seed)
        full = np.array([use[placed == node].sum(0) > node_bytes for node in range(placed.max() + 1)])
        hit = killed | (borrowing & full[placed])
        counts.append(hit.reshape(len(hit), -1, SLOTS_PER_DAY).any(2).sum())
    return np.mean(counts)


def totals(future, sizes, node_bytes):
    """In the order of COLUMNS."""
    return [
        sizes.memory_bytes.sum(),
        mean_incident_days(np.nan_to_num(future.memory), sizes, node_bytes),
        sizes.limit_bytes.sum(),
        np.nansum(np.maximum(0, future.memory - sizes.memory_bytes[:, None])),
        sizes.cpu_cores.sum(),
        np.nansum(np.maximum(0, future.cpu - sizes.cpu_cores[:, None])),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", help="a usage file in Parquet, with one instance per workload")
    parser.add_argument("--cuts", type=int, nargs="+", default=[14, 21], help="days of history, 7 or more")
    parser.add_argument("--days", type=int, default=7, help="days replayed after each cut")
    parser.add_argument("--node-gib", type=int, default=256)
    parser.add_argument("--policy", default="balanced")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)  # days with no data

    node_bytes = float(arguments.node_gib * GIB)
    options = [f"--node-memory={arguments.node_gib}GiB", f"--policy={arguments.policy}"]
    trace = (
        pl.read_parquet(arguments.trace)
        .with_columns(slot=(pl.col("time") - pl.col("time").min()) // SLOT_SECONDS)
        .filter(pl.col("memory_ask_bytes").fill_null(1) > 0)  # an ask of 0 is a powered-off VM
    )
    sums, memory_use = defaultdict(lambda: np.zeros(len(COLUMNS))), 0
    for cut in arguments.cuts:
        window = load_window(trace, cut, arguments.days, node_bytes)
        rules = {
            "trimtab": trimtab_sizes(window, *options, "--oversubscription"),
            "trimtab, hard limits": trimtab_sizes(window, *options),
            "asks as they are": window.asks,
            **peer_sizes(*window.past),
        }
        for name, sizes in rules.items():
            sums[name] += totals(window.future, sizes, node_bytes)
        memory_use += np.nansum(window.future.memory)

    base = sums["krr"].copy()
    base[COLUMNS.index("memory_unreserved")] = memory_use
    print(" " * 22 + "".join(f"{column:>18}" for column in COLUMNS))
    for name, row in sums.items():
        print(f"{name:22}" + "".join(f"{ratio:18.3f}" for ratio in row / base))
    print(f"krr has incidents on {base[COLUMNS.index('incidents')]:.0f} workload-days")


if __name__ == "__main__":
    main()
