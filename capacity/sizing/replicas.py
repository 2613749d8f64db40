"""Replicas share one ask, so one that uses far more than the others makes them all expensive."""

from statistics import median

import numpy as np

from capacity.sizing.advice import Finding
from capacity.sizing.record import Record
from capacity.sizing.settling import BYTES, CORES
from capacity.units import DAY, HOUR, MIB

UNEVEN_FACTOR = 2
COMPARED_SECONDS = 6 * HOUR  # long enough that a start or a burst does not set a replica's mean
_RESOURCES = (("memory_mean_bytes", BYTES, 64 * MIB), ("cpu_cores", CORES, 0.1))  # with the least gap worth naming


def find_uneven_replicas(record: Record) -> Finding | None:
    since, until = record.runs["since"], record.runs["until"]
    runs = record.runs[(until > record.last_seen - DAY) & (until - since >= COMPARED_SECONDS)]
    if len(set(runs["run"].tolist())) < 2:
        return None
    for column, scale, least_gap in _RESOURCES:
        measured = runs[~np.isnan(runs[column])]
        if not len(measured):
            continue
        top = measured[measured[column].argmax()]
        # Only peers of the same version over the same hours: anything else differs for other reasons.
        same_hours = abs(measured["since"] - top["since"]) + abs(measured["until"] - top["until"]) <= HOUR
        peers = measured[column][same_hours & (measured["version"] == top["version"]) & (measured["run"] != top["run"])]
        if len(peers) and top[column] >= max(UNEVEN_FACTOR * (usual := median(peers.tolist())), usual + least_gap):
            return Finding(
                "uneven_replicas",
                f"Instance {record.name(int(top['run']))} uses {scale.describe(float(top[column]))} on average and the "
                f"others about {scale.describe(usual)}. They share one limit, which has to cover the largest.",
            )
    return None
