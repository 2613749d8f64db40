import html
import re

import pytest

from capacity.alerts.models import Alert, Kind
from capacity.alerts.raising import raise_alert
from capacity.cluster.models import Job
from capacity.recommendations.models import Recommendation
from capacity.units import GIB, MIB
from enforcement.changes.models import Change, Rules
from enforcement.changes.offers import acceptable_advice
from enforcement.changes.requesting import request_change
from enforcement.changes.tasks import advance_changes
from tests.enforcement.changes.advised import UNREACHABLE_NOMAD, limit, live_workload, nomad_workload
from tests.support.pages import hidden_value, text_of

MINUS = "\N{MINUS SIGN}"


@pytest.fixture
def workload(node):
    """Two instances that use 100 MiB of 1 GiB, with a week of history."""
    return live_workload(node, "apps/web", instances=2, cap=4)


@pytest.fixture
def ask(signed_in, workload):
    client = signed_in("requester")
    return lambda **fields: client.post(f"/workloads/{workload.pk}/request/", fields, follow=True)


@pytest.fixture
def change(cast, workload):
    return request_change(cast["requester"], workload, "live", limit(512))


def values_of(response, name):
    return [html.unescape(value) for value in re.findall(f'name="{name}" value="([^"]*)"', response.text)]


@pytest.mark.parametrize("only", ["", "cpu", "memory"])
def test_advice_is_accepted_in_one_click_and_authored_by_trimtab(signed_in, workload, only):
    client, advice = signed_in("approver"), acceptable_advice(workload, "live")
    page = client.get(f"/workloads/{workload.pk}/")
    fields = {name: hidden_value(page, name) for name in ("cpu_limit_cores", "memory_max_bytes")}
    shown = text_of(client.post(f"/workloads/{workload.pk}/accept/", fields | {"only": only}, follow=True))
    change = Change.objects.get()
    assert (change.numbers, change.author) == ({name: advice[name] for name in advice if only in name}, None)
    assert "Decide Approve" in shown


def test_advice_that_has_moved_is_not_accepted_unseen(signed_in, workload):
    client = signed_in("requester")
    seen = {"memory_max_bytes": hidden_value(client.get(f"/workloads/{workload.pk}/"), "memory_max_bytes")}
    Recommendation.objects.update(memory_bytes=300 * MIB)
    response = client.post(f"/workloads/{workload.pk}/accept/", seen | {"only": "memory"}, follow=True)
    assert "advice has changed" in text_of(response)
    assert not Change.objects.exists()


def test_numbers_without_concerns_are_requested_at_once_unless_previewed(ask):
    effect = f"1,024 MiB → 512 MiB {MINUS}512 MiB {MINUS}50% {MINUS}1,024 MiB on 2 instances"
    assert effect in text_of(ask(memory_max_bytes="512 MiB", preview=""))
    assert not Change.objects.exists()
    assert effect in text_of(ask(memory_max_bytes="512 MiB", cpu_weight="200", note="for the sale"))
    assert Change.objects.values_list("note", "cpu_weight").get() == ("for the sale", 200)


def test_a_bad_number_is_explained_and_keeps_the_note(ask):
    for name, text, why in [
        ("memory_max_bytes", "512", "Add a unit"),
        ("memory_max_bytes", "512m", "512MiB or 512MB"),
        ("memory_max_bytes", "1GiB", "already"),
        ("memory_max_bytes", "", "at least one number"),
        ("cpu_limit_cores", "nan", "Write it in cores"),
        ("cpu_limit_cores", "500MHz", "Write it in cores"),
        ("cpu_weight", "0", "must lie between"),
        ("startup_aware", "on", "No startup"),
    ]:
        page = text_of(ask(**{name: text}, note="my note"))
        assert why in page
        assert "my note" in page
    assert not Change.objects.exists()


def test_concerns_are_shown_first_and_again_for_another_limit(ask):
    seen = hidden_value(ask(memory_max_bytes="110MiB"), "seen")
    assert "105 MiB is below the advised" in text_of(ask(memory_max_bytes="105MiB", seen=seen))
    assert not Change.objects.exists()
    ask(memory_max_bytes="110MiB", seen=seen, override="not called for")
    assert Change.objects.values_list("memory_max_bytes", "override").get() == (110 * MIB, "")


def test_a_limit_that_could_kill_needs_a_written_override(ask):
    review = ask(memory_max_bytes="50MiB")
    assert "could be killed" in text_of(review)
    fields = {"memory_max_bytes": "50MiB", "seen": hidden_value(review, "seen")}
    assert "Write why" in text_of(ask(**fields, override=" "))
    assert not Change.objects.exists()
    assert "Overridden in writing" in text_of(ask(**fields, override="the cache is gone"))


def test_a_boost_is_shown_before_it_is_requested(ask):
    Recommendation.objects.update(startup={"seconds": 90, "cpu_cores": 1.0, "memory_bytes": 200 * MIB})
    review = ask(startup_aware="on")
    assert "Startup boost lasts 90 s" in text_of(review)
    ask(startup_aware="on", seen=hidden_value(review, "seen"))
    assert Change.objects.values_list("startup_seconds", "startup_cpu_weight").get() == (90, 400)


def test_a_job_is_resized_in_mhz_and_downtime_is_approved_only_knowingly(signed_in, settings):
    settings.NOMAD = UNREACHABLE_NOMAD
    path, client = f"/workloads/{nomad_workload('shop').pk}/request/?route=job", signed_in("requester")
    assert "Add a unit" in text_of(client.post(path, {"cpu_cores": "3000"}))
    review = client.post(path, {"cpu_cores": "3000MHz"})
    assert "2.00 cores → 1.50 cores 4,000 MHz → 3,000 MHz" in text_of(review)
    page = client.post(path, {"cpu_cores": "3000MHz", "seen": hidden_value(review, "seen")}, follow=True)
    assert "cpu = 3000" in text_of(page)
    assert "fingerprint" not in page.text

    job, approver, url = Job.objects.get(), signed_in("approver"), Change.objects.get().get_absolute_url()
    job.spec["TaskGroups"][0]["Count"] = 1
    job.save()
    page = approver.post(url + "approve/", {"disruption": "ROLLING"}, follow=True)
    assert "would now take the service down" in text_of(page)
    approver.post(url + "approve/", {"disruption": hidden_value(page, "disruption")})
    assert Change.objects.values_list("state", "downtime_accepted").get() == ("approved", True)


def test_the_panel_says_why_nothing_can_be_asked(signed_in, node, workload):
    group = node.workload(node.start("cron", kind="process"))
    for role, target, why in [("admin", group, "no cgroup of its own"), ("viewer", workload, "requester role")]:
        page = text_of(signed_in(role).get(f"/workloads/{target.pk}/"))
        assert why in page
        assert "Choose the numbers" not in page


def test_an_open_change_is_linked_and_counted(signed_in, ask, change):
    for response in (signed_in("requester").get(f"/workloads/{change.workload_id}/"), ask(memory_max_bytes="600MiB")):
        assert f'href="/changes/{change.pk}/"' in response.text
        assert "Another can be asked for" in response.text
        assert "Changes 1 awaiting approval" in text_of(response)


def test_an_edit_voids_approvals_and_what_was_seen_before_it(signed_in, change, set_rules):
    set_rules(approvers_needed=2)
    url, approver, admin = change.get_absolute_url(), signed_in("approver"), signed_in("admin")
    assert "1 of 2: the-approver" in text_of(approver.post(url + "approve/", {"revision": 1}, follow=True))
    assert hidden_value(admin.get(url + "edit/"), "memory_max_bytes") == "512MiB"
    page = text_of(admin.post(url + "edit/", {"memory_max_bytes": "600MiB", "revision": 1}, follow=True))
    assert "0 of 2" in page
    assert "another person must approve" in page
    assert "edited since" in text_of(approver.post(url + "approve/", {"revision": 1}, follow=True))
    assert "edited since" in text_of(approver.post(url + "edit/", {"memory_max_bytes": "700MiB", "revision": 1}))
    assert "needs the approver role" in text_of(signed_in("viewer").get(url))
    assert (Change.objects.get().memory_max_bytes, change.approvals.count()) == (600 * MIB, 0)


def test_a_requester_edits_and_withdraws_only_their_own(cast, signed_in, node, change):
    client, url = signed_in("requester"), f"/changes/{change.pk}/reject/"
    other = request_change(cast["admin"], live_workload(node, "other"), "live", limit(512)).get_absolute_url()
    assert client.post(other + "edit/", {"memory_max_bytes": "600MiB"}).status_code == 403
    assert "Only its requester" in text_of(client.post(other + "reject/", {"reason": "no"}, follow=True))
    assert "Give a reason" in text_of(client.post(url, {"reason": " "}, follow=True))
    assert "Rejected. wrong workload" in text_of(client.post(url, {"reason": "wrong workload"}, follow=True))
    page = text_of(client.get("/changes/"))
    assert page.index("other") < page.index("apps/web")


def test_a_rollout_shows_its_waves_its_watch_and_its_undo(signed_in, node, change, set_rules):
    def settle():
        advance_changes()
        while node.obey():
            advance_changes()
        return client.get(url)

    set_rules(wave_seconds=0)
    client, url = signed_in("approver"), change.get_absolute_url()
    client.post(url + "approve/")
    page = text_of(settle())
    for words in ("Wave 1 Applied Memory limit 1,024 MiB → 512 MiB", "Wave 2 Applied", "Ends in 24 hours"):
        assert words in page
    assert "Undo Memory limit 512 MiB → 1,024 MiB" in page
    assert "still fit" in text_of(client.get(url + "undo/"))
    page = text_of(client.post(url + "undo/", {"reason": "slow"}, follow=True))
    assert "Rolling back. the-approver undid it. slow" in page
    response = settle()
    assert "Undo Applied" in text_of(response)
    assert "hx-get" not in response.text
    assert {each.task.limits.memory_limit_bytes for each in node.running.values()} == {GIB}


def test_a_selection_is_confirmed_with_what_was_shown(signed_in, node, change):
    live_workload(node, "first", limit=4 * GIB), live_workload(node, "second")
    client, path = signed_in("approver"), "/changes/queue/accept/"
    assert "Tick at least one" in text_of(client.post(path, follow=True))
    assert "cannot be read" in text_of(client.post(path, {"item": "{"}, follow=True))
    review = client.post(path, {"item": values_of(client.get("/changes/queue/"), "item")})
    assert "Accept and approve 3 of 3?" in text_of(review)
    assert Change.objects.get().state == "pending"
    Recommendation.objects.filter(workload__name="second").update(memory_bytes=300 * MIB)
    page = text_of(client.post(path, {"item": values_of(review, "item"), "confirmed": ""}))
    assert "2 of 3 done" in page
    assert "Left out. The advice has changed" in page
    assert sorted(Change.objects.filter(state="approved").values_list("workload__name")) == [("apps/web",), ("first",)]


def test_a_freeze_shows_on_every_page_until_it_is_lifted(signed_in):
    approver, viewer, path = signed_in("approver"), signed_in("viewer"), "/changes/rollouts/freeze/"
    assert "Say why" in text_of(approver.post(path, {"frozen": "on"}, follow=True))
    approver.post(path, {"frozen": "on", "freeze_reason": "Incident 412"})
    for page in ("/", "/nodes/", "/account/"):
        assert "Rollouts are frozen. Incident 412" in text_of(viewer.get(page))
    approver.post(path)
    assert "frozen" not in text_of(viewer.get("/"))
    capped = signed_in("admin").post("/changes/rollouts/cap/", {"concurrent_rollouts": 2}, follow=True)
    assert "At most 2 at a time" in text_of(capped)


def test_rules_are_saved_and_stated_in_a_sentence(signed_in, node):
    node.report()
    client, path = signed_in("admin"), f"/settings/environments/{node.row.environment_id}/changes/"
    assert path in client.get("/settings/environments/").text
    page = client.get(path)
    typed = ["time_zone", "wave_seconds", "watch_seconds", "automatic_shrink_percent", "automatic_grow_percent"]
    fields = {name: hidden_value(page, name) for name in typed} | {"approvers_needed": 1, "automatic_per_day": 4}
    assert "is not a window" in text_of(client.post(path, fields | {"windows": "soon"}))
    assert "between 1s and 14d" in text_of(client.post(path, fields | {"watch_seconds": "0s"}))
    page = text_of(client.post(path, fields | {"automatic": "on"}, follow=True))
    assert "Trimtab approves up to 4 changes a day that lower a number by at most 25%" in page
    assert Rules.objects.values_list("wave_seconds", "watch_seconds", "self_approval").get() == (30, 86400, False)


def test_an_open_alert_shows_until_it_is_dismissed(signed_in, workload):
    raise_alert(Kind.FIGHT, "change 1", "Someone else writes its limit.", workload)
    client, pages = signed_in("approver"), ["/", f"/workloads/{workload.pk}/"]
    assert all("Someone else writes" in client.get(page).text for page in pages)
    assert ">Dismiss<" not in signed_in("requester").get("/").text
    path = f"/alerts/{Alert.objects.get().pk}/dismiss/"
    assert client.post(path, {"next": "//example.com/"}).url == "/alerts/"
    assert not any("Someone else writes" in client.get(page).text for page in pages)
    assert "by the-approver" in text_of(client.get("/alerts/"))
