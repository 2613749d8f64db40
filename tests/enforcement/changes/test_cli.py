"""The commands, over HTTP against this test's database."""

import io
import json
import subprocess
import sys

import pytest

from capacity.accounts.tokens import create_token
from capacity.project.cli import main
from capacity.units import GIB, MIB
from enforcement.changes.models import Brakes, Change
from enforcement.changes.numbers import NAMES
from enforcement.changes.tasks import advance_changes
from enforcement.cli import running
from enforcement.cli.numbers import OPTIONS
from tests.enforcement.changes.advised import UNREACHABLE_NOMAD, live_workload, nomad_workload
from tests.support.serving import served
from tests.support.site import free_port


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def trimtab(cast, monkeypatch, capsys, settings):
    """Gives the output and the messages, after checking the exit code."""
    settings.NOMAD = UNREACHABLE_NOMAD

    def run(role, line, *more, code=0, typing=None):
        monkeypatch.setenv("TRIMTAB_TOKEN", create_token("test", cast[role], role))
        monkeypatch.setattr(sys, "stdin", Terminal(typing) if typing else io.StringIO())
        try:
            status = main([*line.split(), *map(str, more)]) or 0
        except SystemExit as ending:
            status = ending.code
        out, err = capsys.readouterr()
        assert status == code, out + err
        return out + err if "json" not in line else json.loads(out)

    with served() as url:
        monkeypatch.setenv("TRIMTAB_SERVER", url)
        yield run


def test_a_change_is_requested_edited_approved_and_undone(trimtab, node, monkeypatch):
    live_workload(node, "web")
    monkeypatch.setattr(running.time, "sleep", lambda _: (advance_changes(), node.obey(), advance_changes()))
    pk = trimtab("requester", "change request web --memory-limit 512MiB --cpu-weight 200 --format json")["id"]
    assert "1,024 MiB  640 MiB" in trimtab("requester", f"change edit {pk} --memory-limit 640MiB")
    assert f"{pk}@2" in trimtab("viewer", "queue")
    assert "needs the approver role" in trimtab("requester", f"change approve {pk}@2", code=1)
    assert f"name it {pk}@2" in trimtab("approver", f"change approve {pk}", code=1)
    change = trimtab("approver", f"change approve {pk}@2 --wait --format json")
    assert (change["state"], change["memory_max_bytes"], change["cpu_weight"]) == ("watching", 640 * MIB, 200)
    assert "640 MiB  1,024 MiB" in trimtab("approver", f"change undo {pk} --preview")
    assert "rolled back" in trimtab("approver", f"change undo {pk} --wait")
    assert [each.task.limits.memory_limit_bytes for each in node.running.values()] == [GIB]
    assert "rolled back" in trimtab("viewer", "change list --workload web")
    assert "no job file" in trimtab("viewer", f"change patch {pk}", code=1)


def test_a_selection_asks_first_and_says_what_it_left_out(trimtab, node):
    single = nomad_workload("single", count=1)
    live_workload(node, "web"), live_workload(node, "api")
    line = f"change request web api {single.pk} --only memory --approve"
    assert "pass --yes" in trimtab("approver", line, code=1)
    assert "Nothing was done" in trimtab("approver", line, code=1, typing="n\n")
    assert not Change.objects.exists()
    assert "Left out. It takes the service down" in trimtab("approver", line, code=3, typing="y\n")
    ids = list(Change.objects.filter(state="approved").values_list("id", flat=True))
    assert trimtab("approver", "change reject --reason no", *ids).count("Rejected.") == 2
    assert "Dismissed until" in trimtab("approver", "change dismiss web --reason later --days 3")


def test_downtime_is_approved_only_by_someone_who_was_told(trimtab):
    pk = trimtab("requester", "change request --memory 1GiB --format json", nomad_workload("one", count=1).name)["id"]
    assert "memory = 1024\n}" in trimtab("viewer", f"change patch {pk}")
    assert "goes down" in trimtab("approver", f"change approve {pk}", code=1)
    assert "approved" in trimtab("approver", f"change approve {pk}", typing="y\n")


def test_waiting_ends_with_the_time_or_with_a_refusal(trimtab, node, monkeypatch):
    live_workload(node, "web"), live_workload(node, "api")
    assert "frozen. sale" in trimtab("approver", "freeze --reason sale")
    assert "Gave up waiting" in trimtab("approver", "change request web --approve -y --wait --timeout 1", code=5)
    trimtab("requester", "unfreeze", code=1), trimtab("approver", "unfreeze")
    assert not Brakes.get().frozen
    node.facts["enforcing"] = False
    monkeypatch.setattr(running.time, "sleep", lambda _: (node.report(), advance_changes()))
    assert "only observing" in trimtab("approver", "change request api --approve -y --wait", code=4)


def test_other_peoples_text_cannot_drive_the_terminal(trimtab, node):
    hostile = "\x1b[2J\u202e[bold]x\nforged"
    pk = live_workload(node, "[red]web").pk
    output = trimtab("requester", "change request --note", hostile, pk) + trimtab("viewer", "queue")
    output += trimtab("approver", "change reject --reason", hostile, Change.objects.get().pk)
    output += trimtab("approver", "change approve", Change.objects.get().pk, code=1)
    assert not {"\x1b", "\u202e"} & set(output)
    assert output.count(r"\x1b[2J\u202e[bold]x\nforged") == 2
    assert "[red]web" in output


def test_bad_input_is_explained(trimtab, make_node, tmp_path):
    for place in ("qa", "production"):
        make_node(place, labels={"environment": place}).start("web")
    (tmp_path / "token").write_text("two words")
    for line, code, why in [
        ("change request web", 1, "Choose with --environment"),
        ("change request web --environment qa", 1, "No advice"),
        ("change request nothing", 1, "No workload is called"),
        ("change request web --memory-limit 512m", 2, "512MiB or 512MB"),
        ("change show 999", 1, "No Change matches"),
        ("queue --token abc", 2, "unrecognized"),
        (f"queue --token-file {tmp_path}/token", 1, "token and nothing else"),
        ("queue --server http://trimtab.invalid", 1, "plain HTTP"),
        (f"queue --server http://127.0.0.1:{free_port()}", 6, "Cannot reach"),
    ]:
        assert why in trimtab("requester", line, code=code), line


def test_it_has_an_option_for_every_number_and_loads_nothing_heavy():
    assert OPTIONS.keys() == NAMES.keys()
    modules = ", ".join(f"enforcement.cli.{name}" for name in ("change", "queue", "unfreeze"))
    script = f"import sys, {modules}; print(sys.modules.keys() & {{'django', 'numpy', 'polars', 'rich'}})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
