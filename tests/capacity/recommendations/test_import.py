import json
import time

import pytest

from capacity.accounts.models import AuditEvent
from capacity.fleet.models import Workload
from capacity.history.models import Summary
from capacity.project.cli import main
from capacity.recommendations.models import Recommendation
from capacity.units import DAY, GIB, MIB
from tests.support.fake_node import ago

pytestmark = pytest.mark.django_db


@pytest.fixture
def usage_file(tmp_path):
    def write(ended, names=("api",)):
        rows = [
            f"{name},{instance},{time},{0.2 + time % 7 / 100},{100 * MIB + time % 9999999},{GIB}"
            for name in names
            for instance in "ab"
            for time in range(ended - 20 * DAY, ended, 900)
        ]
        path = tmp_path / "usage.csv"
        path.write_text("\n".join(["workload,instance,time,cpu_cores,memory_bytes,memory_ask_bytes", *rows]))
        return str(path)

    return write


def test_import_gives_the_advice_that_recommend_gives(usage_file, capsys, api):
    path = usage_file(ago(0))
    main(["recommend", path, "--format", "json"])
    [expected] = json.loads(capsys.readouterr().out)
    main(["import", path])
    assert "Imported 3,840 rows of 1 workload." in capsys.readouterr().out
    [stored] = api("viewer").get("/api/v1/recommendations/").json()["results"]
    fields = ["cpu_cores", "memory_bytes", "memory_max_bytes", "startup", "findings"]
    assert [stored[field] for field in fields] == [expected[field] for field in fields]
    assert Workload.objects.values_list("instance_count", "memory_limit_bytes").get() == (2, GIB)


def test_importing_twice_changes_nothing(usage_file):
    path, summaries = usage_file(ago(0)), []
    for _ in range(2):
        main(["import", path])
        summaries.append([(bytes(each.digest), bytes(each.chart)) for each in Summary.objects.order_by("day")])
    assert summaries[0] == summaries[1]


@pytest.mark.parametrize("ended", [1_400_000_000, ago(-DAY)])
def test_a_file_outside_the_days_kept_needs_ending_now(usage_file, ended):
    with pytest.raises(SystemExit, match="--ending-now"):
        main(["import", usage_file(ended)])
    assert not Workload.objects.exists()
    main(["import", usage_file(ended), "--ending-now"])
    assert Recommendation.objects.get().maturity == "ready"


def test_rows_too_old_to_keep_are_counted(usage_file, settings, capsys):
    settings.HISTORY_DAYS = 15
    main(["import", usage_file(ago(0))])
    assert "Left out" in capsys.readouterr().out
    assert Summary.objects.count() <= 16


@pytest.mark.parametrize("import_first", [True, False])
def test_imported_history_serves_the_live_workload(usage_file, make_node, import_first):
    node = make_node("n1", labels={"environment": "prod"})
    steps = [lambda: main(["import", usage_file(ago(0))]), lambda: node.start("api", limit=2 * GIB)]
    for step in steps if import_first else reversed(steps):
        step()
    workload = Workload.objects.get()
    assert (workload.environment.name, workload.kind, workload.instance_count) == ("prod", "cgroup", 1)
    assert (workload.memory_limit_bytes, workload.recommendation.maturity) == (2 * GIB, "ready")


def test_a_name_in_two_environments_imports_nothing(usage_file, make_node):
    for name in ("prod", "qa"):
        make_node(name, labels={"environment": name}).start("web")
    with pytest.raises(SystemExit, match="exists in prod and qa"):
        main(["import", usage_file(ago(0), ["api", "web"])])
    assert (Workload.objects.count(), Summary.objects.count()) == (2, 0)


def test_a_file_is_shifted_the_same_every_time(usage_file, monkeypatch):
    path, first = usage_file(1_400_000_000), time.time()
    main(["import", path, "--ending-now"])
    once = sorted(map(bytes, Summary.objects.values_list("digest", flat=True)))
    monkeypatch.setattr(time, "time", lambda: first + 7)
    main(["import", path, "--ending-now"])
    assert sorted(map(bytes, Summary.objects.values_list("digest", flat=True))) == once


def test_a_workload_that_stopped_before_the_file_ends_counts_for_nothing(tmp_path):
    path = tmp_path / "usage.csv"
    path.write_text(f"workload,time,cpu_cores\ngone,{ago(9 * DAY)},1\nhere,{ago(60)},1\n")
    main(["import", str(path)])
    assert list(Workload.objects.values_list("name", "instance_count")) == [("gone", 0), ("here", 1)]


def test_a_wrong_import_is_mended_by_replacing_or_forgetting(tmp_path, signed_in):
    def peak_after(memory, *options):
        path = tmp_path / "usage.csv"
        path.write_text(f"workload,time,memory_bytes\napi,{ago(20 * DAY)},{memory}\napi,{ago(60)},{memory}\n")
        main(["import", str(path), *options])
        return Recommendation.objects.get().memory_peak_bytes

    assert [peak_after("500Gi"), peak_after("500Mi"), peak_after("500Mi", "--replace")] == [
        500 * GIB,
        500 * GIB,
        500 * MIB,
    ]
    signed_in("admin").post(f"/workloads/{Workload.objects.get().pk}/forget/")
    assert (Summary.objects.count(), Recommendation.objects.count()) == (0, 0)
    assert AuditEvent.objects.filter(action="history.forgotten").count() == 2


def test_an_import_is_not_measured_against_nodes_that_do_not_run_it(usage_file, make_node):
    make_node("the-server", memory_bytes=64 * MIB).report()
    main(["import", usage_file(ago(0))])
    advice = Recommendation.objects.get()
    assert (advice.workload.environment.name, "too_big_for_node" in advice.findings) == ("imported", False)
