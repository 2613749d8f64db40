"""Other right-sizers' default rules, re-implemented from their published sources and papers.

Use is one row per workload and one column per five minutes, with NaN for a gap.
"""

from typing import NamedTuple

import numpy as np

from capacity.units import DAY, MIB

SLOT_SECONDS = 300
SLOTS_PER_DAY = DAY // SLOT_SECONDS


class Sizes(NamedTuple):
    cpu_cores: np.ndarray
    memory_bytes: np.ndarray
    limit_bytes: np.ndarray


def peer_sizes(cpu, memory):
    age_days = np.arange(cpu.shape[1])[::-1] / SLOTS_PER_DAY
    krr, vpa = _krr(cpu, memory), _vpa(cpu, memory, age_days)
    pilot_cpu = 1.15 * _weighted_quantile(cpu, 2 ** (-2 * age_days) * np.fmax(cpu, 1e-5), 0.95)
    pilot_p98 = np.maximum(100 * MIB, 1.15 * _weighted_quantile(memory, 2 ** (-age_days / 2) * memory, 0.98))
    pilot_max = np.maximum(100 * MIB, 1.15 * np.nanmax(memory, 1))
    return {
        "krr": krr,
        "krr, factor 2": Sizes(krr.cpu_cores / 2, krr.memory_bytes / 2, krr.limit_bytes),
        "vpa": vpa,
        "vpa, limit 2x krr": vpa._replace(limit_bytes=np.maximum(vpa.memory_bytes, 2 * krr.limit_bytes)),
        "autopilot, p98": Sizes(pilot_cpu, pilot_p98, pilot_p98),
        "autopilot, max": Sizes(pilot_cpu, pilot_max, pilot_max),
    }


def _krr(cpu, memory):
    fortnight = np.s_[:, -14 * SLOTS_PER_DAY :]
    limit = np.maximum(100 * MIB, 1.15 * np.nanmax(memory[fortnight], 1))
    return Sizes(np.maximum(0.01, np.nanquantile(cpu[fortnight], 0.95, 1)), limit, limit)


def _vpa(cpu, memory, age_days):
    daily_peaks = np.nanmax(memory.reshape(len(memory), -1, SLOTS_PER_DAY), 2)
    target = _vpa_target(daily_peaks, age_days[SLOTS_PER_DAY - 1 :: SLOTS_PER_DAY], 1e7, 250 * MIB)
    return Sizes(_vpa_target(cpu, age_days, 0.01, 0.025), target, target)


def _vpa_target(values, age_days, first_bucket, floor):
    p90 = _weighted_quantile(values, 2.0**-age_days, 0.9)
    bucket = np.floor(np.log1p(0.05 * p90 / first_bucket) / np.log(1.05))
    return np.maximum(floor, 1.15 * first_bucket * (1.05 ** (bucket + 1) - 1) / 0.05)


def _weighted_quantile(values, weights, quantile):
    order = np.argsort(values, 1)
    total = np.take_along_axis(np.where(np.isnan(values), 0, weights), order, 1).cumsum(1)
    rank = (total >= quantile * total[:, -1:]).argmax(1)
    return np.take_along_axis(values, order, 1)[np.arange(len(values)), rank]
