"""Previews, a change's detail, rules, the freeze and alerts. Who may call each is in test_access.py."""

from rest_framework.test import APIClient

from capacity.accounts.tokens import create_token
from capacity.alerts.models import Alert, Kind
from capacity.alerts.raising import raise_alert
from capacity.units import GIB, MIB
from enforcement.changes.models import Change
from tests.enforcement.changes.advised import UNREACHABLE_NOMAD, limit, live_workload, nomad_workload


def test_a_preview_gives_the_advice_or_the_concerns_and_creates_nothing(api, node):
    workload, client = live_workload(node, "web", cap=4), api("requester")

    def preview(**body):
        return client.post("/api/v1/changes/preview/", {"workload": workload.pk, **body}).json()

    assert list(preview()["numbers"]) == ["cpu_limit_cores", "memory_max_bytes"]
    assert list(preview(only="memory")["numbers"]) == ["memory_max_bytes"]
    assert "could be killed" in preview(**limit(50))["concerns"][0]["message"]
    assert "cannot go with" in preview(only="cpu", **limit(50))["detail"]
    assert not Change.objects.exists()


def test_a_job_change_gives_its_patch_and_an_undo_preview_with_nomad_down(api, settings):
    settings.NOMAD = UNREACHABLE_NOMAD
    client, body = api("approver"), {"workload": nomad_workload("shop", count=1).pk, "route": "job"}
    change = client.post("/api/v1/changes/", body | {"memory_bytes": GIB}).json()
    assert "memory = 1024" in change["patch"]
    assert (change["disruption"]["code"], change["approvers_needed"], "ledger" in change) == ("downtime", 1, False)
    path = f"/api/v1/changes/{change['id']}/undo/"
    assert "nothing to undo" in client.get(path).json()["obstacle"]
    Change.objects.update(state="applying")
    preview = client.get(path).json()
    assert (preview["obstacle"], preview["lines"][0]["proposed"]) == (None, 2 * GIB)
    assert "fit is unknown" in preview["concerns"][0]["message"]


def test_an_override_that_the_need_has_outgrown_is_not_called_overridden(api, signed_in, ask, node):
    change = ask(live_workload(node, "web"), 50 * MIB, override="the cache is gone").json()
    assert change["concerns"][0]["overridden"]
    assert "Overridden in writing" in signed_in("viewer").get(f"/changes/{change['id']}/").text
    node.start("web", using=400 * MIB)
    assert not api("viewer").get(f"/api/v1/changes/{change['id']}/").json()["concerns"][0]["overridden"]
    page = signed_in("viewer").get(f"/changes/{change['id']}/").text
    assert "outgrown the override" in page
    assert "Overridden in writing" not in page


def test_rules_are_read_with_their_defaults_and_checked_when_set(api, node):
    node.report()
    client, path = api("admin"), f"/api/v1/environments/{node.row.environment_id}/rules/"
    assert client.get(path).json()["watch_seconds"] == 86400
    assert client.patch(path, {"approvers_needed": 2, "windows": "Sat,Sun"}).json()["approvers_needed"] == 2
    for bad in ({"windows": "soon"}, {"time_zone": "Mars"}, {"automatic": True}, {"approvers_needed": 3}, {"x": 1}):
        assert client.patch(path, bad).status_code == 400, bad
    assert client.get(path).json()["windows"] == "Sat,Sun"


def test_approvers_freeze_with_a_reason_and_only_admins_set_the_cap(api, cast):
    path, approver, lesser = "/api/v1/rollouts/", api("approver"), APIClient()
    lesser.credentials(HTTP_AUTHORIZATION=f"Bearer {create_token('test', cast['admin'], 'approver')}")
    assert approver.patch(path, {"frozen": True}).status_code == 400
    assert approver.patch(path, {"frozen": True, "freeze_reason": "sale"}).json()["frozen"]
    assert [each.patch(path, {"concurrent_rollouts": 9}).status_code for each in (approver, lesser)] == [403, 403]
    expected = {"frozen": True, "freeze_reason": "sale", "concurrent_rollouts": 9}
    assert api("admin").patch(path, {"concurrent_rollouts": 9}).json() == expected


def test_a_dismissed_alert_is_no_longer_open(api):
    raise_alert(Kind.FIGHT, "change 1", "Someone else writes its limit.")
    client = api("approver")
    assert client.get("/api/v1/alerts/?open=true").json()["count"] == 1
    assert client.post(f"/api/v1/alerts/{Alert.objects.get().pk}/dismiss/").json()["dismissed_by"] == "the-approver"
    assert client.get("/api/v1/alerts/?open=true").json()["count"] == 0
