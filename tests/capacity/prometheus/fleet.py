"""Series as Nomad and cAdvisor publish them, for two hours around a midnight, and for days before."""

import time

import numpy as np

from capacity.units import DAY, GIB, HOUR, MIB, MINUTE

MIDNIGHT = (int(time.time()) // DAY - 1) * DAY
BEGIN, END = MIDNIGHT - HOUR, MIDNIGHT + HOUR
OUTAGE = (MIDNIGHT + 20 * MINUTE, MIDNIGHT + 40 * MINUTE)
EVENT = MIDNIGHT - 30 * MINUTE
LONG_AGO = MIDNIGHT - 20 * DAY  # raw samples are not kept that long
CREATED = MIDNIGHT - 50 * DAY
NOMAD_LABEL = "container_label_com_hashicorp_nomad_"


def scrapes(since=BEGIN, until=END, every=15, phase=3):
    times = np.arange(since + phase, until, every)
    return times[(times < OUTAGE[0]) | (times >= OUTAGE[1])]


def task(series, job, times, *, alloc=None, host="n1", percent=50, mhz=2000, more=None, **memory):
    labels = {"job": "nomad", "exported_job": job, "namespace": "shop", "task_group": "g", "task": "t", "host": host}
    labels |= {"alloc_id": alloc or job, "instance": f"{host}:4646"} | (more or {})
    gauges = {"cpu_total_percent": percent, "cpu_total_ticks": np.multiply(percent, mhz) / 100, "cpu_allocated": 1000}
    gauges |= {f"memory_{name}": value for name, value in ({"rss": 100 * MIB, "allocated": GIB} | memory).items()}
    for name, values in gauges.items():
        series.add(f"nomad_client_allocs_{name}", labels, times, values)
    return lambda name, *readings: series.add(f"nomad_client_allocs_{name}", labels, *readings)


def cgroup(series, path, times, *, used=None, memory=100 * MIB, start=CREATED, cpus=("total",), **labels):
    labels = {"id": path, "instance": "c1:8080", "job": "cadvisor"} | labels
    used = 1000 + (times - BEGIN) / 2 if used is None else used
    for cpu in cpus:
        series.add("container_cpu_usage_seconds_total", labels | {"cpu": cpu}, times, used / len(cpus))
    if memory is not None:
        series.add("container_memory_working_set_bytes", labels, times, memory)
    if start is not None:
        series.add("container_start_time_seconds", labels, times, start)
    return lambda name, values: series.add(f"container_{name}", labels, times, values)


def container_id(number):
    return f"{number:064x}"


def docker(series, number, name, times, **more):
    return cgroup(series, f"/docker/{container_id(number)}", times, name=name, image="app:1", **more)


def add_nomad(series):
    times = scrapes()
    spike = np.where(times == EVENT + 18, 800 * MIB, 0)
    web = task(
        series, "web", times, usage=900 * MIB + spike, cache=780 * MIB, mapped_file=30 * MIB, max_allocated=2 * GIB
    )
    web("cpu_throttled_periods", times, (times - BEGIN) * 2.5)
    task(series, "tripled", times, host="n2", mhz=6000)
    task(series, "idle", times, percent=0)
    task(series, "unmeasured", times, rss=0, usage=300 * MIB)
    task(series, "stops", scrapes(until=EVENT))
    task(series, "late", scrapes(EVENT))
    task(series, "after-outage", scrapes(OUTAGE[1]))
    for number, child in enumerate(["report/periodic-1700000000", "report/dispatch-1700000000-0a1b2c3d"]):
        task(series, child, scrapes(EVENT + number * 600, EVENT + number * 600 + 300), alloc=f"child{number}")
    for replica, phase in (("a", 3), ("b", 9)):
        task(series, "paired", scrapes(phase=phase), more={"replica": replica}, rss=(100 + phase) * MIB)
    for host in ("n1", "n2"):
        task(series, "spread", times, alloc=f"spread-{host}", host=host)
    for host in ("n3", "n4"):
        series.add("up", {"instance": f"{host}:4646"}, times, 1)
    task(series, "alone", scrapes(EVENT), host="n3")("running", scrapes(EVENT, EVENT + 60), 1)
    task(series, "newly-published", scrapes(EVENT), host="n4")
    _add_killed_task(series, times)
    task(series, "old", np.arange(LONG_AGO, LONG_AGO + HOUR, 60))
    task(series, "week", np.arange(MIDNIGHT - 8 * DAY, BEGIN, 300), host="n5")


def _add_killed_task(series, times):
    """Killed twice. Each time its last reading is published twice more, and the counters for a minute."""
    kills = (EVENT, MIDNIGHT + 10 * MINUTE)
    memory = 100 * MIB + times % 1000 * 4096
    for kill in kills:
        memory[(kill <= times) & (times < kill + 45)] = 1000 * MIB
    add = task(series, "killed", times, rss=memory)
    for counter in ("oom_killed", "restart"):
        add(counter, np.concatenate([scrapes(kill, kill + 60) for kill in kills]), 1)


def add_cadvisor(series):
    times = scrapes()
    compose = {"container_label_com_docker_compose_project": "blog", "container_label_com_docker_compose_service": "db"}
    add = docker(series, 1, "blog-db-1", times, cpus=("cpu00", "cpu01"), **compose)
    for name, values in {
        "spec_memory_limit_bytes": GIB,
        "spec_cpu_quota": 150_000,
        "spec_cpu_period": 100_000,
        "cpu_cfs_periods_total": (times - BEGIN) * 10,
        "cpu_cfs_throttled_periods_total": (times - BEGIN) * 2,
        "oom_events_total": 3 + (times > EVENT),
        "memory_usage_bytes": 900 * MIB,
    }.items():
        add(name, values)
    add = docker(series, 2, "usage-only", times, memory=None)
    for name, values in {
        "memory_usage_bytes": 900 * MIB,
        "memory_cache": 700 * MIB,
        "spec_memory_limit_bytes": 0,
    }.items():
        add(name, values)
    since_start = np.where(times < EVENT, times - CREATED, times - EVENT)
    docker(series, 3, "restarted", times, used=since_start / 2, memory=np.where(times < EVENT, 500 * MIB, 50 * MIB))
    since_start = np.where(times < OUTAGE[0], times - CREATED, times - OUTAGE[0])
    docker(series, 4, "restarted-unseen", times, used=since_start / 2)
    docker(series, 5, "start-moves", times, start=np.where(times < EVENT, CREATED, EVENT))
    docker(series, 6, "new", scrapes(EVENT), used=(scrapes(EVENT) - EVENT) / 2, start=EVENT)
    for replica, phase in (("a", 3), ("b", 9)):
        docker(series, 7, "paired", scrapes(until=END if phase == 9 else EVENT, phase=phase), replica=replica)
    docker(series, 13, "unstated", scrapes(EVENT), used=(scrapes(EVENT) - EVENT) / 2, start=None)
    docker(series, 14, "found-late", scrapes(EVENT), used=(scrapes(EVENT) - CREATED) / 2, start=EVENT)
    docker(series, 8, "t-web", times, **{f"{NOMAD_LABEL}alloc_id": "web"})
    names = {"alloc_id": "a9", "namespace": "shop", "job_name": "labelled", "task_group_name": "g", "task_name": "t"}
    add = docker(series, 9, "t-a9", times, **{NOMAD_LABEL + name: value for name, value in names.items()})
    add("spec_memory_limit_bytes", GIB)
    add("spec_memory_reservation_limit_bytes", 256 * MIB)
    services = [
        "/system.slice/getty@a\\x2db.service",
        "/system.slice/ci.service",
        "/system.slice/ci.service/in.service",
    ]
    for path in ["/", "/docker", "/system.slice", "/apps", "/apps/a", "/apps/a/b", "/kubepods/pod1", *services]:
        cgroup(series, path, scrapes(until=EVENT))
    for number, name in ((10, "app"), (11, "POD"), (12, "")):
        pod = {"namespace": "prod", "pod": "api-7d9f8b6c5d-x2k4q", "container": name}
        cgroup(series, f"/kubepods/pod1/{container_id(number)}", scrapes(until=EVENT), **pod)
