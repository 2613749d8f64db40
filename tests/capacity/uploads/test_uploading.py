from hashlib import sha256

import pytest

from capacity.accounts.audit import events_of
from capacity.fleet.models import Workload
from capacity.units import MIB
from capacity.uploads import storage
from capacity.uploads.models import Piece, Upload
from tests.capacity.uploads.files import usage_file, usage_text


def test_a_page_only_stores_and_a_worker_imports(signed_in, work, monkeypatch):
    monkeypatch.setattr(storage, "PIECE_BYTES", 100)
    admin, text = signed_in("admin"), usage_text()
    waiting = admin.post("/import/", {"file": usage_file(text)}, follow=True)
    assert "Waiting for a worker" in waiting.text
    assert Piece.objects.count() > 1
    assert not Workload.objects.exists()
    upload = work()
    assert "Imported 96 rows of 2 workloads." in admin.get(f"/import/{upload.pk}/").text
    assert not Piece.objects.exists()
    events = {event.action: event for event in events_of(upload)}
    assert events["import.uploaded"].actor == "the-admin"
    assert events["import.uploaded"].details["sha256"] == sha256(text.encode()).hexdigest()
    assert events["import.done"].details["rows_imported"] == 96


def test_the_api_takes_mappings_and_shifts(api, work):
    text = usage_text("app,at,rss", "512", ["api"], range(20_000, 20_048))
    fields = {"file": usage_file(text), "columns": ["workload=app", "time=at", "memory_bytes=rss:MiB"]}
    accepted = api("admin").post("/api/v1/imports/", fields | {"ending_now": "true"}, format="multipart")
    assert (accepted.status_code, accepted.json()["state"]) == (202, "waiting")
    work()
    status = api("admin").get(f"/api/v1/imports/{accepted.json()['id']}/").json()
    assert (status["state"], status["rows_imported"], status["rows_left_out"]) == ("done", 48, 0)
    (advice,) = api("viewer").get("/api/v1/recommendations/").json()["results"]
    assert 512 * MIB <= advice["memory_bytes"] < 1024 * MIB


def test_rows_left_out_and_notes_are_shown(signed_in, stored, work):
    stored(usage_file(usage_text("workload,time,memory_bytes,<b>", "1Gi,x", hours_ago=[1, 2, 20_000])))
    page = signed_in("admin").get(f"/import/{work().pk}/").text
    assert "Imported 4 rows" in page
    assert "Left out 2 rows" in page
    assert "Ignoring unknown columns: &#x27;&lt;b&gt;&#x27;" in page


def test_a_faulty_file_imports_nothing_and_is_named(signed_in, stored, work):
    stored(usage_file(usage_text() + "db,1776092400,<i>lots\n", "<b>mine.csv"))
    upload = work()
    assert upload.state == "failed"
    assert upload.error.startswith("<b>mine.csv, line 98, column memory_bytes: '<i>lots' is not a number.")
    assert (Workload.objects.count(), Piece.objects.count()) == (0, 0)
    for path in ("/import/", f"/import/{upload.pk}/"):
        page = signed_in("admin").get(path).text
        assert "&lt;b&gt;mine.csv" in page
        assert "<b>" not in page


@pytest.mark.parametrize(
    ("text", "hint"), [("a,b\n1,2\n", "the column mapping"), (usage_text(hours_ago=[20_000]), "to end now")]
)
def test_an_error_names_no_command_line_option(stored, work, text, hint):
    stored(usage_file(text))
    error = work().error
    assert hint in error
    assert "--" not in error


@pytest.mark.parametrize(
    ("text", "fields", "cause"),
    [
        ("", {}, "empty"),
        ("x" * 101, {}, "is larger than"),
        ("x", {"columns": "memory=rss"}, "Choose from"),
        ("x", {"mhz_per_core": "2.6"}, "not a clock speed"),
    ],
)
def test_what_can_be_refused_at_once_is_not_stored(signed_in, api, monkeypatch, text, fields, cause):
    monkeypatch.setattr(storage, "MAX_BYTES", 100)
    assert cause in signed_in("admin").post("/import/", {"file": usage_file(text), **fields}).text
    refused = api("admin").post("/api/v1/imports/", {"file": usage_file(text), **fields}, format="multipart")
    assert (refused.status_code, cause in refused.text) == (400, True)
    assert not Upload.objects.exists()


def test_only_admins_are_offered_it(signed_in):
    for path in ("/", "/workloads/"):
        assert 'href="/import/"' in signed_in("admin").get(path).text
        assert 'href="/import/"' not in signed_in("approver").get(path).text
