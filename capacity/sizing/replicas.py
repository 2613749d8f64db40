"""Replicas share one ask, so one that uses far more than the others makes them all expensive."""

from statistics import median

from capacity.sizing.advice import Finding
from capacity.sizing.record import Record
from capacity.sizing.settling import BYTES, CORES
from capacity.units import DAY, HOUR, MIB

UNEVEN_FACTOR = 2
COMPARED_SECONDS = 6 * HOUR  # long enough that a start or a burst does not set a replica's mean
_RESOURCES = (("memory_mean_bytes", BYTES, 64 * MIB), ("cpu_cores", CORES, 0.1))  # with the least gap worth naming


def find_uneven_replicas(record: Record) -> Finding | None:
    since, until = record.runs["since"], record.runs["until"]
    runs = record.runs.compress((until > record.last_seen - DAY) & (until - since >= COMPARED_SECONDS))
    if len(set(runs["run"].tolist())) < 2:
        return None
    for column, scale, least_gap in _RESOURCES:
        means = runs[column].tolist()
        measured = [mean for mean in means if mean >= 0]
        if not measured or max(measured) < UNEVEN_FACTOR * min(measured):
            continue
        top = runs[means.index(max(measured))]
        # Only peers of the same version over the same hours: anything else differs for other reasons.
        same_hours = abs(runs["since"] - top["since"]) + abs(runs["until"] - top["until"]) <= HOUR
        others = (runs["version"] == top["version"]) & (runs["run"] != top["run"]) & (runs[column] >= 0)
        peers = runs[column][same_hours & others]
        if len(peers) and top[column] >= max(UNEVEN_FACTOR * (usual := median(peers.tolist())), usual + least_gap):
            return Finding(
                "uneven_replicas",
                f"Instance {record.name(int(top['run']))} uses {scale.describe(float(top[column]))} on average and the "
                f"others about {scale.describe(usual)}. They share one limit, which has to cover the largest.",
            )
    return None
