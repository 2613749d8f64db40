"""Stopping, running again, and meeting other history."""

import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from capacity.fleet.models import Workload
from capacity.history.models import ScrapedSpan, Summary
from capacity.project.cli import main
from capacity.prometheus.queries import Queries
from capacity.recommendations import backfilling
from capacity.recommendations.models import Recommendation
from capacity.units import GIB, MIB, MINUTE
from tests.capacity.prometheus.conftest import stored, summaries
from tests.capacity.prometheus.fleet import BEGIN, EVENT, LONG_AGO, OUTAGE
from tests.support.fake_node import minutes
from tests.support.pipeline import summarise_everything
from tests.support.prometheus import prometheus
from tests.support.site import TRIMTAB, clean_environment, wait_for

pytestmark = pytest.mark.django_db

RESTLESS = 'exported_job=~"killed|late|web|",name=~"restarted.*|new|paired|blog.*|",id=~"/docker/.*|"'


def run(url, selector, *more, days=3):
    main(["import", "--prometheus", url, "--days", str(days), "--selector", selector, *more])


def start_afresh():
    before = summaries()
    Workload.objects.all().delete()
    assert before
    return before


def test_a_week_gives_advice(url):
    main(["import", "--prometheus", url, "--selector", 'host="n5"', "--environment", "prod"])
    advice = Recommendation.objects.get()
    assert (advice.workload.environment.name, advice.maturity, advice.verdict) == ("prod", "ready", "over")
    assert 100 * MIB <= advice.memory_bytes < GIB
    assert (advice.workload.instance_count, advice.workload.cpu_ask_cores) == (1, 0.5)


def test_runs_at_any_times_give_what_one_run_gives(url, monkeypatch):
    run(url, RESTLESS)
    at_once = start_afresh()
    for until in (EVENT - MINUTE, EVENT, EVENT + MINUTE, OUTAGE[0] + 15 * MINUTE, OUTAGE[1] + MINUTE):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda until=until: until + 5 * MINUTE)
            run(url, RESTLESS)
    run(url, RESTLESS)
    assert summaries() == at_once


def test_replacing_reads_it_all_again(url):
    run(url, 'host="n5"')
    once = summaries()
    Summary.objects.update(chart=b"wrong")
    run(url, 'host="n5"', "--replace")
    assert summaries() == once


def test_a_second_run_fetches_no_readings(url, monkeypatch, capsys):
    run(url, 'exported_job=~"web|old"', days=30)
    before = summaries()
    monkeypatch.delattr(Queries, "raw")
    run(url, 'exported_job=~"web|old"', days=30)
    assert "Imported 0 rows" in capsys.readouterr().out
    assert summaries() == before


def test_going_further_back_or_wider_adds_only_what_is_missing(url):
    run(url, 'exported_job=~"spread|week",host!="n2"', days=4)
    run(url, 'exported_job=~"spread|week"', days=12)
    assert (len(stored("shop/spread/g/t")), len(stored("shop/week/g/t"))) == (200, 8 * 288 - 12)


def test_rows_stored_just_before_a_stop_count_once(url, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    run(url, 'exported_job="old"', days=30)
    at_once = start_afresh()
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):  # noqa: PT012
        patch.setattr(backfilling, "_extend_spans", stop)
        run(url, 'exported_job="old"', days=30)
    assert not ScrapedSpan.objects.exists()
    run(url, 'exported_job="old"', days=30)
    assert (summaries(), Recommendation.objects.count()) == (at_once, 1)


def test_it_goes_on_after_being_killed(url, tmp_path):
    def rows(query):
        with closing(sqlite3.connect(next(tmp_path.glob("*.sqlite3")), timeout=30)) as database:
            return database.execute(query).fetchall()

    environment = clean_environment(TRIMTAB_DATA_DIR=str(tmp_path))
    subprocess.run(
        [TRIMTAB, "token", "create", "--role", "viewer", "--name", "v"],
        env=environment,
        check=True,
        capture_output=True,
    )
    command = [TRIMTAB, "import", "--prometheus", url, "--days", "30"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: rows("select 1 from history_scrapedspan"))
        process.kill()
    assert process.returncode == -signal.SIGKILL
    subprocess.run(command, env=environment, check=True, capture_output=True)
    main(command[1:])
    joined = "history_summary join history_series s on s.id = series_id join fleet_workload w on w.id = workload_id"
    assert sorted(rows(f"select name, day, digest, chart from {joined}")) == summaries()
    assert rows("select count(*) from recommendations_recommendation") == [(Workload.objects.count(),)]


def test_queries_shrink_until_the_server_can_bear_them(url, blocks):
    run(url, 'exported_job=~"web|killed"')
    at_once = start_afresh()
    with prometheus(blocks, "--query.max-samples=300") as small:
        run(small, 'exported_job=~"web|killed"')
    assert summaries() == at_once


def test_a_server_that_bears_nothing_is_an_error(blocks):
    with prometheus(blocks, "--query.timeout=0s") as slow, pytest.raises(SystemExit, match="query timed out"):
        run(slow, 'exported_job="web"')


@pytest.mark.parametrize(("agent_on", "scraped_rows"), [("n1.example.com", 190), ("another-name", 180)])
def test_an_agents_minutes_are_not_counted_again(url, make_node, capsys, agent_on, scraped_rows):
    node = make_node(agent_on)
    node.send(node.start("shop/spread/g/t"), minutes(BEGIN, 10))
    run(url, 'exported_job="spread"')
    assert "an agent or a file" in capsys.readouterr().out
    assert len(stored("shop/spread/g/t")) == scraped_rows + 10


def test_a_peak_that_the_agent_cannot_have_seen_is_kept(url, make_node):
    node = make_node("another-name")
    node.send(node.start("shop/web/g/t"), minutes(BEGIN, 60, memory=200 * MIB))
    run(url, 'exported_job="web"')
    web = stored("shop/web/g/t")
    assert (len(web), web.values["memory_peak_bytes"].max()) == (101, 950 * MIB)


def test_an_agents_day_counts_once_after_its_samples_have_gone(url, node, capsys):
    node.send(node.start("shop/old/g/t", started_at=LONG_AGO), minutes(LONG_AGO, 20))
    summarise_everything()
    run(url, 'exported_job="old"', days=30)
    assert "Imported 40 rows" in capsys.readouterr().out


def test_a_name_in_two_environments_needs_the_option(url, make_node):
    for name in ("prod", "qa"):
        make_node(name, labels={"environment": name}).start("shop/web/g/t")
    with pytest.raises(SystemExit, match="--environment"):
        run(url, 'exported_job="web"')
    run(url, 'exported_job="web"', "--environment", "qa")
    assert set(ScrapedSpan.objects.values_list("workload__environment__name", flat=True)) == {"qa"}
