"""The series that cAdvisor, or a kubelet, publishes for cgroups."""

from functools import partial

from capacity.prometheus.cgroups import Globs, identify_cgroup, nomad_alloc
from capacity.prometheus.source import Readings, Scraped, Source, working_set
from capacity.prometheus.traces import STALE_SECONDS, increases, quotient

WORKING_SET, RSS, USAGE, CACHE, MAPPED = (
    f"container_memory_{name}" for name in ("working_set_bytes", "rss", "usage_bytes", "cache", "mapped_file")
)
CPU, PERIODS, THROTTLED = (
    f"container_cpu_{name}_total" for name in ("usage_seconds", "cfs_periods", "cfs_throttled_periods")
)
LIMIT, RESERVATION, QUOTA, PERIOD = (
    f"container_spec_{name}"
    for name in ("memory_limit_bytes", "memory_reservation_limit_bytes", "cpu_quota", "cpu_period")
)
KILLS, START = "container_oom_events_total", "container_start_time_seconds"


def cadvisor(globs: Globs) -> Source:
    return Source(
        listed=[(CPU,), (WORKING_SET, USAGE)],
        selected_by=["id", "instance"],
        raw=[CPU, WORKING_SET, RSS, KILLS],
        stand_ins={WORKING_SET: [USAGE, CACHE, MAPPED]},
        stepped=[LIMIT, RESERVATION, QUOTA, PERIOD, PERIODS, THROTTLED, START],
        identify=partial(identify_cgroup, globs),
        read=_read,
    )


def _read(scraped: Scraped) -> Readings:
    raw, stepped = scraped.raw, scraped.stepped
    stand_in = working_set(raw[USAGE], raw[CACHE], raw[MAPPED], raw[RSS])
    # With `memory_max`, Nomad makes `memory` the soft limit. Elsewhere the limit is the ask, as it is for an agent.
    is_reserved = nomad_alloc(scraped.labels) and stepped[RESERVATION].value.any()
    throttled, periods = (increases(stepped[name], STALE_SECONDS) for name in (THROTTLED, PERIODS))
    return Readings(
        memory=raw[WORKING_SET] if raw[WORKING_SET].time.size else stand_in,
        anonymous=raw[RSS],
        cpu_seconds=raw[CPU],
        kills=raw[KILLS],
        stated_start=stepped[START],
        cpu_throttled_ratio=quotient(throttled, periods),
        cpu_limit_cores=quotient(stepped[QUOTA], stepped[PERIOD]),
        memory_ask_bytes=stepped[RESERVATION if is_reserved else LIMIT],
        memory_limit_bytes=stepped[LIMIT],
    )
