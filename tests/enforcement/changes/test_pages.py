import pytest

from capacity.recommendations.models import Recommendation
from capacity.units import MIB
from enforcement.changes.models import Change
from enforcement.changes.tasks import advance_changes
from enforcement.changes.workflow import acceptable_advice, request_change
from tests.support.pages import hidden_value, text_of
from tests.support.pipeline import give_history, steady_history


@pytest.fixture
def workload(node):
    """Two instances that use 100 MiB of 1 GiB, with a week of history."""
    node.start("apps/web")
    workload = node.workload(node.start("apps/web"))
    give_history(workload, steady_history(7))
    return workload


@pytest.fixture
def ask(signed_in, workload):
    client = signed_in("requester")
    return lambda **fields: client.post(f"/workloads/{workload.pk}/request/", fields, follow=True)


@pytest.fixture
def change(cast, workload):
    return request_change(cast["requester"], workload, 512 * MIB)


def test_advice_is_accepted_in_one_click_and_authored_by_trimtab(signed_in, workload):
    client = signed_in("approver")
    page = client.get(f"/workloads/{workload.pk}/")
    fields = {name: hidden_value(page, name) for name in ("limit", "seen")}
    shown = text_of(client.post(f"/workloads/{workload.pk}/accept/", fields, follow=True))
    change = Change.objects.get()
    assert (change.memory_max_bytes, change.author) == (acceptable_advice(workload), None)
    assert "Decide Approve" in shown


def test_advice_that_has_moved_is_not_accepted_unseen(signed_in, workload):
    client = signed_in("requester")
    limit = hidden_value(client.get(f"/workloads/{workload.pk}/"), "limit")
    Recommendation.objects.update(memory_bytes=300 * MIB)
    response = client.post(f"/workloads/{workload.pk}/accept/", {"limit": limit}, follow=True)
    assert "advice has changed" in text_of(response)
    assert not Change.objects.exists()


def test_a_limit_without_concerns_is_requested_at_once(ask):
    page = text_of(ask(limit="512 MiB", note="for the sale"))
    assert "Limit before1,024 MiB Limit after512 MiB" in page
    assert "Per instance \N{MINUS SIGN}512 MiB In total, on 2 instances\N{MINUS SIGN}1,024 MiB" in page
    assert "restarts nothing" in page
    assert Change.objects.get().note == "for the sale"


@pytest.mark.parametrize(
    ("limit", "why"),
    [
        ("512", "Add a unit"),
        ("512m", "512MiB or 512MB"),
        ("lots", "not an amount"),
        ("1GiB", "already"),
        ("", "required"),
    ],
)
def test_a_bad_limit_is_explained_and_keeps_the_note(ask, limit, why):
    page = text_of(ask(limit=limit, note="my note"))
    assert why in page
    assert "my note" in page
    assert not Change.objects.exists()


def test_concerns_are_shown_first_and_again_for_another_limit(ask):
    review = ask(limit="110MiB")
    assert "below the advised" in text_of(review)
    seen = hidden_value(review, "seen")
    assert "105 MiB is below the advised" in text_of(ask(limit="105MiB", seen=seen))
    assert not Change.objects.exists()
    ask(limit="110MiB", seen=seen, override="not called for")
    assert Change.objects.values_list("memory_max_bytes", "override").get() == (110 * MIB, "")


def test_a_limit_that_could_kill_needs_a_written_override(ask):
    review = ask(limit="50MiB")
    assert "could be killed" in text_of(review)
    seen = hidden_value(review, "seen")
    assert "Write why" in text_of(ask(limit="50MiB", seen=seen, override=" "))
    assert not Change.objects.exists()
    assert "Overridden in writing" in text_of(ask(limit="50MiB", seen=seen, override="the cache is gone"))
    assert Change.objects.get().override == "the cache is gone"


def test_the_panel_says_why_nothing_can_be_asked(signed_in, node, workload):
    service = node.workload(node.start("cron.service", kind="systemd"))
    for role, target, why in [("admin", service, "Only plain cgroups"), ("viewer", workload, "requester role")]:
        page = text_of(signed_in(role).get(f"/workloads/{target.pk}/"))
        assert why in page
        assert "New memory limit" not in page


def test_an_open_change_is_linked_and_counted(signed_in, ask, change):
    for response in (signed_in("requester").get(f"/workloads/{change.workload_id}/"), ask(limit="600MiB")):
        assert f'href="/changes/{change.pk}/"' in response.text
        assert "New memory limit" not in response.text
        assert "Changes 1 awaiting approval" in text_of(response)


def test_who_cannot_approve_is_told_why(cast, signed_in, workload):
    url = f"/changes/{request_change(cast['approver'], workload, 512 * MIB).pk}/"
    assert "needs the approver role" in text_of(signed_in("viewer").get(url))
    author = signed_in("approver")
    assert "another person must approve" in text_of(author.get(url))
    assert ">Approve<" not in author.get(url).text
    author.post(url + "approve/")
    assert Change.objects.get().state == "pending"


def test_an_approved_change_shows_what_was_read_back_and_stops_polling(signed_in, node, change):
    client, url = signed_in("approver"), f"/changes/{change.pk}/"
    assert "hx-get" in client.post(url + "approve/", follow=True).text
    advance_changes()
    while node.obey():
        advance_changes()
    response = client.get(url)
    assert text_of(response).count("Applied 1,024 MiB 512 MiB") == 2
    assert "Change approved by the-approver" in text_of(response)
    assert "hx-get" not in response.text
    assert "This change is done" in text_of(client.post(url + "approve/", follow=True))


def test_a_requester_withdraws_with_a_reason(signed_in, change):
    client, url = signed_in("requester"), f"/changes/{change.pk}/reject/"
    page = text_of(client.post(url, {"reason": " "}, follow=True))
    assert "Give a reason" in page
    assert "Withdraw" in page
    assert "Rejected. wrong workload" in text_of(client.post(url, {"reason": "wrong workload"}, follow=True))


def test_the_list_puts_those_awaiting_approval_first(cast, signed_in, node, change):
    later = request_change(cast["requester"], node.workload(node.start("apps/later")), 512 * MIB)
    client = signed_in("approver")
    client.post(f"/changes/{later.pk}/approve/")
    page = text_of(client.get("/changes/"))
    assert page.index("apps/web") < page.index("apps/later")
    assert "apps/web" not in text_of(client.get(f"/changes/?workload={later.workload_id}"))


def test_approving_needs_the_csrf_token(signed_in, change):
    response = signed_in("approver", enforce_csrf_checks=True).post(f"/changes/{change.pk}/approve/")
    assert "form has expired" in text_of(response, 403)
    assert Change.objects.get().state == "pending"
