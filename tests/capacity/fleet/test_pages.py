from datetime import timedelta

from django.utils import timezone

from capacity.fleet.models import Node
from capacity.units import GIB
from tests.support.pages import text_of


def test_with_no_node_the_list_says_how_to_add_one(signed_in):
    assert 'href="/nodes/add/"' in signed_in("viewer").get("/nodes/").text
    assert 'method="post" action="/nodes/add/"' in signed_in("admin").get("/nodes/").text


def test_the_list_groups_marks_and_filters_nodes(signed_in, make_node):
    make_node("quiet", labels={"environment": "qa"}, enforcing=False).report()
    make_node("busy", labels={"environment": "production"}).report()
    make_node("unheard")
    Node.objects.filter(name="quiet").update(reported_at=timezone.now() - timedelta(minutes=10))
    client = signed_in("viewer")
    page = text_of(client.get("/nodes/"))
    assert "quiet 0 instances · reported 10 minutes ago Silent Observing" in page
    assert "Enrolled, with no report yet" in page
    production = text_of(client.get("/nodes/?environment=production"))
    assert "Enforcing" in production
    assert "quiet" not in production
    assert "No node matches" in text_of(client.get("/nodes/?search=absent"))


def test_asked_counts_only_what_runs(signed_in, make_node):
    node = make_node("n1", memory_used_bytes=5 * GIB)
    node.start("one", limit=GIB)
    node.start("two", limit=2 * GIB)
    node.stop(node.start("gone", limit=8 * GIB))
    page = text_of(signed_in("viewer").get(f"/nodes/{node.row.pk}/"))
    assert "Capacity 32.0 GiB Asked 3.0 GiB Used 5.0 GiB" in page
    assert "gone" not in page


def test_the_page_owns_up_to_lost_batches(signed_in, make_node):
    node = make_node("n1", dropped_batches=3, labels={"items": "many"})
    node.report()
    Node.objects.update(refused_batches=2, last_refusal="a sample lies in the future")
    page = text_of(signed_in("viewer").get(f"/nodes/{node.row.pk}/"))
    for fact in ("Dropped batches3", "Refused batches2", "a sample lies in the future", "items=many"):
        assert fact in page


def test_an_admin_revokes_a_node(signed_in, node):
    url = f"/nodes/{node.row.pk}/"
    assert "Revoke this node" not in text_of(signed_in("approver").get(url))
    assert "Revoked" in text_of(signed_in("admin").post(url + "revoke/", follow=True))
    assert node.row.credential_hash is None
