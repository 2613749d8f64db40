import json
import re

import msgspec
import pytest

from capacity.accounts.tokens import create_token
from capacity.planning.tasks import run_plans
from capacity.project.cli import main
from enforcement.cli.plans.report import lines_of
from tests.capacity.planning.small_fleet import six_nodes
from tests.support.plan_results import made_up_result
from tests.support.serving import served

JOB = {"Job": {"ID": "api", "TaskGroups": [{"Name": "g", "Tasks": [{"Name": "t", "Driver": "docker"}]}]}}


@pytest.fixture(params=["local", "remote"])
def trimtab(request, make_node, cast, monkeypatch, capsys):
    def run(line, code=0):
        try:
            status = main(["plan", *line.split()]) or 0
        except SystemExit as ending:
            status = ending.code
        out, err = capsys.readouterr()
        assert status == code, out + err
        return json.loads(out) if "--format json" in line else out + err

    six_nodes(make_node)
    if request.param == "local":
        monkeypatch.setattr("capacity.project.bootstrap.start_django", lambda: None)  # this test's is running
        yield run
        return
    monkeypatch.setattr("enforcement.cli.plans.stores.time.sleep", lambda _: run_plans())
    with served() as url:
        monkeypatch.setenv("TRIMTAB_SERVER", url)
        monkeypatch.setenv("TRIMTAB_TOKEN", create_token("test", cast["requester"], "requester"))
        yield run


def test_it_prints_a_plan_and_compares_saved_ones(trimtab):
    output = trimtab("--factor 2 --shape big:32:128GiB:500 --shape tiny:1:1GiB")
    assert all(words in output for words in ("CPU x2, memory x2", "big: 2 nodes, 1,000 USD", "tiny: no room")), output
    full = trimtab("--new-job 7:0.1:10GiB --format json", code=4)
    assert full["result"]["unplaced"][0]["count"] == 1
    rows = trimtab(f"--show {full['id'] - 1} {full['id']}").splitlines()
    assert [re.split(r"  +", row)[3] for row in rows] == ["Fits", "yes", "no"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_job_file_is_read_as_people_save_it(trimtab, tmp_path, encoding):
    (tmp_path / "job").write_text(json.dumps(JOB, indent=1).replace("\n", "\r\n"), encoding)
    assert "default/api/g: no healthy docker driver" in trimtab(f"--job-file {tmp_path / 'job'}", code=4)


def test_nonsense_names_its_cause(trimtab):
    for line, named in [
        ("--shape big:4:8GiB:-5", "price"),
        ("--shape big", "Write it like"),
        ("--factor nan", "factor"),
        ("--new-job 1:1:1TiB", "largest"),
        ("--environment nowhere", "nowhere"),
        (f"--job-file {__file__}", "nomad job run -output"),
    ]:
        assert named in trimtab(line, code=1)


def test_small_and_unlisted_figures_are_not_rounded_away():
    result = msgspec.to_builtins(made_up_result())
    result["draining"]["moves_left_out"], result["resilience_after"]["nodes_left_out"] = 9, 70
    result["before"]["risk"]["measured_share"], result["after"]["monthly_cost"] = 0, 0.4
    text = " ".join(lines_of({"id": 1, "name": "p", "environment": None, "currency": "EUR", "result": result}))
    expected = ("with 10 moves", "So do 70 more nodes", "0.40 EUR", "unknown 1 min in 7 days", "no place for 2 to 4")
    assert [words for words in expected if words not in " ".join(text.split())] == []
