import csv
import io
import json
import os
import subprocess
import sys

import pytest

from capacity.project.cli import main
from capacity.units import DAY, GIB, HOUR, MIB
from tests.capacity.usage.files import rows

WEEK = range(0, 8 * DAY, 600)


@pytest.fixture
def steady(save):
    return save(rows(WEEK, workload="=api", memory_bytes=1000 * MIB, cpu_ask_cores=4, memory_ask_bytes=8 * GIB))


@pytest.fixture
def recommend(capsys):
    def recommend(path, *options):
        main(["recommend", str(path), *options])
        return capsys.readouterr()

    return recommend


def test_every_format_gives_the_same_advice(recommend, steady):
    (advice,) = json.loads(recommend(steady, "--format", "json").out)
    assert (advice["workload"], advice["maturity"], advice["ask"]["memory_bytes"]) == ("=api", "ready", 8 * GIB)
    assert 1000 * MIB <= advice["memory_bytes"] < 2 * GIB
    assert advice["memory_max_bytes"] is None
    (row,) = csv.DictReader(io.StringIO(recommend(steady, "--format", "csv").out))
    assert (row["workload"], row["memory_bytes"]) == ("'=api", str(advice["memory_bytes"]))
    assert f"memory = {advice['memory_bytes'] // MIB}\n" in recommend(steady, "--format", "hcl").out
    assert f" {advice['memory_bytes'] // MIB:,} " in recommend(steady).out


def test_options_reach_the_sizer(recommend, steady):
    (advice,) = json.loads(recommend(steady, "--format=json", "--oversubscription", "--node-memory=512MiB").out)
    assert advice["memory_max_bytes"] >= advice["memory_bytes"]
    assert "too_big_for_node" in advice["findings"]
    assert advice["finding_messages"]["too_big_for_node"]


def test_a_cautious_policy_leaves_more_room(recommend, steady):
    cautious, aggressive = (
        json.loads(recommend(steady, "--format=json", "--policy", policy).out)[0]["memory_bytes"]
        for policy in ("cautious", "aggressive")
    )
    assert cautious > aggressive >= 1000 * MIB


def test_explain_gives_the_reasons_and_the_replay(recommend, save):
    times = range(0, 16 * DAY, HOUR)
    path = save(rows(times, memory_bytes=[4 * GIB if time == 14 * DAY else GIB for time in times]))
    (advice,) = json.loads(recommend(path, "--format=json", "--explain").out)
    assert (advice["replay"]["held"], advice["replay"]["memory_peak_bytes"]) == (False, 4 * GIB)
    table = recommend(path, "--explain").out
    assert f"  Memory: {advice['reasons']['memory_bytes']}\n" in table
    assert f"  Replay: {advice['replay']['summary']}\n" in table
    assert all(message in table for message in advice["finding_messages"].values())


def test_a_short_file_has_no_replay(recommend, save):
    path = save(rows([0, 60]))
    assert json.loads(recommend(path, "--format=json", "--explain").out)[0]["replay"] is None
    assert "Replay: None yet." in recommend(path, "--explain").out


def test_instances_are_those_running_at_the_end(recommend, save):
    offsets = [0, 60, 2 * HOUR, 2 * HOUR + 60, 2 * HOUR + 20, 2 * HOUR + 80, 0]
    path = save(rows(offsets, workload=["api"] * 6 + ["gone"], instance=list("aabbccd")))
    assert [each["instances"] for each in json.loads(recommend(path, "--format=json").out)] == [2, 0]


def test_notes_go_to_standard_error(recommend, save):
    notes = recommend(save(rows([0], memory_limit=GIB)), "--format", "hcl").err
    assert "'memory_limit'" in notes
    assert "--mhz-per-core" in notes


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--node-memory=lots", "not an amount of memory"),
        ("--node-memory=64", "Give a unit"),
        ("--mhz-per-core=2.6", "not a clock speed"),
        ("--mhz-per-core=nan", "not a clock speed"),
    ],
)
def test_a_bad_option_gets_one_line(recommend, steady, option, cause):
    with pytest.raises(SystemExit, match=cause):
        recommend(steady, option)


@pytest.mark.parametrize("layout", ["table", "json"])
def test_a_closed_pipe_is_quiet(steady, layout):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "capacity.project.cli", "recommend", steady, "--format", layout]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_django_is_not_loaded(steady):
    script = "import sys; from capacity.project.cli import main; main(); sys.exit('django' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, "recommend", steady], capture_output=True, check=False)
    assert done.returncode == 0
    assert b"=api" in done.stdout


def test_a_name_need_not_fit_the_locale(save):
    command = [sys.executable, "-m", "capacity.project.cli", "recommend", save(rows([0], workload="zoë"))]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}, check=True)
    assert rb"zo\xeb" in done.stdout
