"""Faults of other right-sizers that lie outside the sizing rule itself."""

import csv
import io

import pytest
from django.db.models import F

from capacity.fleet.models import Workload
from capacity.project.cli import main
from capacity.recommendations.models import Recommendation
from capacity.recommendations.refreshing import verdict_of
from capacity.recommendations.tasks import refresh
from capacity.sizing.advice import Advice, Ask, Context, Use
from capacity.sizing.advise import advise
from capacity.sizing.digest import digest_days
from capacity.units import DAY, GIB, MIB
from tests.support.fake_node import ago
from tests.support.pipeline import give_history, steady_history


def test_a_renamed_task_gets_no_advice_and_lends_none(node, api):
    old, new = node.start("a"), node.start("b")
    node.stop(old)
    give_history(node.workload(new), steady_history(7))
    alone = node.workload(new).recommendation.memory_bytes
    give_history(node.workload(old), steady_history(7, memory=20 * MIB, ended_ago=7 * DAY))
    gone = node.workload(old).recommendation
    assert (gone.verdict, gone.memory_bytes, gone.cpu_cores) == ("stopped", None, None)
    [environment] = api("viewer").get("/api/v1/environments/").json()["results"]
    assert environment["memory_bytes"]["freeable"] == GIB - alone


def test_a_weekly_job_between_runs_has_not_stopped():
    runs = [steady_history(1, ended_ago=(4 + 7 * week) * DAY, key=str(week)) for week in range(6)]
    advice = advise([each for run in runs for each in digest_days(run).values()], Context(ago(0), is_running=False))
    assert advice.memory_bytes >= 100 * MIB


@pytest.mark.parametrize(("group_mib", "fits"), [(0, True), (4000, False)])
def test_tasks_of_one_group_must_fit_a_node_together(group_mib, fits):
    digests = list(digest_days(steady_history(7, memory=3300 * MIB)).values())
    advice = advise(digests, Context(ago(0), node_memory_bytes=7300 * MIB, group_memory_bytes=group_mib * MIB))
    assert ("too_big_for_node" not in [finding.code for finding in advice.findings]) == fits


def test_advice_depends_on_nothing_but_what_is_stored(node):
    give_history(node.workload(node.start("api")), steady_history(7))
    numbers = Recommendation.objects.values_list("cpu_cores", "memory_bytes", "reasons")
    before = numbers.get()
    Recommendation.objects.all().delete()
    Workload.objects.update(revision=F("revision") + 1)
    refresh()
    assert numbers.get() == before


@pytest.mark.parametrize(("advised", "verdict"), [(512, "right"), (384, "over"), (768, "under")])
def test_the_verdict_reads_the_right_way_round(advised, verdict):
    ask = Ask(memory_bytes=512 * MIB, memory_limit_bytes=512 * MIB)
    assert verdict_of(Advice("ready", 7 * DAY, ask, Use(), memory_bytes=advised * MIB)) == verdict


def test_an_amount_survives_store_display_csv_and_hcl(tmp_path, capsys, signed_in):
    path = tmp_path / "usage.csv"
    rows = (f"api,{ago(hour * 3600)},2500Mi,3125Mi\n" for hour in range(7 * 24))
    path.write_text("workload,time,memory_bytes,memory_ask_bytes\n" + "".join(rows))
    main(["recommend", str(path), "--format", "csv"])
    assert next(csv.DictReader(io.StringIO(capsys.readouterr().out)))["memory_bytes"] == "3276800000"
    main(["recommend", str(path), "--format", "hcl"])
    assert "memory = 3125\n" in capsys.readouterr().out
    main(["import", str(path)])
    advice = Recommendation.objects.get()
    assert advice.memory_bytes == 3_276_800_000
    assert "3,125" in signed_in("viewer").get(f"/workloads/{advice.workload_id}/").text
