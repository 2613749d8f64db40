"""What the series of a real Prometheus turn into."""

import numpy as np
import pytest

from capacity.fleet.models import Workload
from capacity.project.cli import main
from capacity.units import GIB, MIB, MINUTE
from tests.capacity.prometheus.conftest import stored
from tests.capacity.prometheus.fleet import CREATED, EVENT, MIDNIGHT, OUTAGE

pytestmark = pytest.mark.django_db

MINUTES_SCRAPED = 100


@pytest.fixture
def imported(url):
    def run(name, selector):
        main(["import", "--prometheus", url, "--days", "3", "--selector", selector])
        return stored(name)

    return run


@pytest.fixture
def task(imported):
    return lambda job: imported(f"shop/{job}/g/t", f'exported_job=~"{job}(/.*)?"')


@pytest.fixture
def container(imported):
    return lambda name, workload=None: imported(workload or name, f'name="{name}"')


def distinct(samples, column):
    values = samples.column(column)
    return set(values[~np.isnan(values)].round(3).tolist())


def starts(samples):
    return sorted((run.started_at for run in samples.runs), key=lambda start: start or 0)


def test_a_nomad_task(task):
    web = task("web")
    expected = {
        "cpu_cores": {0.5},
        "cpu_ask_cores": {0.5},
        "cpu_throttled_ratio": {0.25},
        "memory_peak_bytes": {150 * MIB, 950 * MIB},  # one scrape in the middle of a minute, and no unmapped cache
        "memory_anon_bytes": {100 * MIB},
        "memory_ask_bytes": {GIB},
        "memory_limit_bytes": {2 * GIB},
        "scraped": {1},
    }
    assert {name: distinct(web, name) for name in web.values} == expected
    assert len(web) == MINUTES_SCRAPED
    assert not ((OUTAGE[0] <= web.time) & (web.time < OUTAGE[1])).any()
    assert [(run.node, run.started_at) for run in web.runs] == [("n1", None)]


def test_use_does_not_move_with_the_nodes_mhz(task):
    tripled = task("tripled")
    assert (distinct(tripled, "cpu_cores"), distinct(tripled, "cpu_ask_cores")) == ({0.5}, {0.167})
    assert (distinct(tripled, "memory_peak_bytes"), distinct(tripled, "memory_limit_bytes")) == ({100 * MIB}, {GIB})


def test_an_idle_task_measures_no_cpu_and_so_no_mhz_per_core(task):
    idle = task("idle")
    assert (distinct(idle, "cpu_cores"), distinct(idle, "cpu_ask_cores")) == ({0}, set())


def test_an_rss_of_zero_is_not_the_use(task):
    samples = task("unmeasured")
    assert (distinct(samples, "memory_peak_bytes"), distinct(samples, "memory_anon_bytes")) == ({300 * MIB}, set())


def test_a_task_ends_with_its_last_scrape(task):
    samples = task("stops")
    assert (samples.time + samples.seconds).max() == EVENT


@pytest.mark.parametrize(
    ("job", "start"), [("late", EVENT - 5), ("alone", EVENT - 5), ("after-outage", None), ("newly-published", None)]
)
def test_a_start_needs_a_scrape_that_lacked_the_task(task, job, start):
    assert starts(task(job)) == [start]


def test_children_belong_to_their_parent(task):
    assert starts(task("report")) == [EVENT - 5, EVENT + 595]


def test_a_kill_and_its_peak_belong_to_the_run_that_died(task):
    killed = task("killed")
    assert starts(killed) == [None, EVENT + 40, MIDNIGHT + 10 * MINUTE + 40]
    by_start = {run.started_at: killed.take(killed.run == index) for index, run in enumerate(killed.runs)}
    assert [np.nansum(by_start[start].column("oom_kills")) for start in starts(killed)] == [1, 1, 0]
    assert all(run.values["memory_peak_bytes"][0] < 110 * MIB for run in by_start.values())


def test_a_pair_of_servers_counts_once(task, container):
    of_nomad, of_cadvisor = task("paired"), container("paired")
    for samples in (of_nomad, of_cadvisor):
        assert (len(samples), len(samples.runs), distinct(samples, "cpu_cores")) == (MINUTES_SCRAPED, 1, {0.5})
    assert distinct(of_nomad, "memory_peak_bytes") == {109 * MIB}


def test_a_compose_service(container):
    db = container("blog-db-1", "blog/db")
    expected = {
        "cpu_cores": {0.5},
        "cpu_limit_cores": {1.5},
        "cpu_throttled_ratio": {0.2},
        "memory_peak_bytes": {100 * MIB},
        "memory_ask_bytes": {GIB},
        "memory_limit_bytes": {GIB},
        "oom_kills": {1},
        "scraped": {1},
    }
    assert {name: distinct(db, name) for name in db.values} == expected
    assert np.nansum(db.values["oom_kills"]) == 1
    assert [run[1:4] for run in db.runs] == [(CREATED, "app:1", "c1")]


def test_without_a_working_set_cache_is_taken_off(container):
    samples = container("usage-only")
    assert (distinct(samples, "memory_peak_bytes"), distinct(samples, "memory_limit_bytes")) == ({200 * MIB}, set())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("new", [EVENT]),
        ("unstated", [EVENT - 5]),
        ("found-late", [None]),
        ("restarted", [CREATED, EVENT - 5]),
        ("restarted-unseen", [None, CREATED]),
        ("start-moves", [CREATED]),
    ],
)
def test_a_containers_runs(container, name, expected):
    samples = container(name)
    assert (starts(samples), distinct(samples, "cpu_cores")) == (expected, {0.5})


def test_a_nomad_container_asks_for_its_soft_limit(container):
    samples = container("t-a9", "shop/labelled/g/t")
    assert (distinct(samples, "memory_ask_bytes"), distinct(samples, "memory_limit_bytes")) == ({256 * MIB}, {GIB})


def test_only_workloads_are_taken_from_cadvisor(url, capsys):
    main(["import", "--prometheus", url, "--days", "3", "--source", "cadvisor", "--cgroups", "apps/*"])
    assert set(Workload.objects.values_list("name", flat=True)) == {
        *("blog/db", "usage-only", "restarted", "restarted-unseen", "start-moves", "new", "paired"),
        *("unstated", "found-late"),
        *("shop/labelled/g/t", "getty@a\\x2db.service", "ci.service", "apps/a", "prod/api/app"),
    }
    assert "Instances left out: 1." in capsys.readouterr().out
    assert dict(Workload.objects.filter(name__in=["new", "apps/a"]).values_list("name", "instance_count")) == {
        "new": 1,
        "apps/a": 0,
    }


def test_a_task_that_both_sources_have_counts_once(imported, capsys):
    web = imported("shop/web/g/t", 'exported_job=~"web|",name=~"t-web|",id=~"/docker/.*|"')
    assert (len(web), Workload.objects.count()) == (MINUTES_SCRAPED, 1)
    assert "left out" not in capsys.readouterr().out
