"""What holds for every page."""

import re

import pytest
from django.contrib.staticfiles import finders
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from capacity.accounts.people import create_user
from capacity.accounts.tokens import create_token
from capacity.alerts.models import Kind
from capacity.alerts.raising import raise_alert
from capacity.fleet.models import Node
from capacity.project.plotly_finder import PLOTLY_PATH
from capacity.units import MIB
from enforcement.changes.models import Change
from enforcement.changes.requesting import request_change
from tests.support.pages import HOSTILE, text_of
from tests.support.pipeline import give_history, steady_history

LISTS = ["/", "/workloads/", "/nodes/", "/changes/", "/audit/", "/account/", "/settings/tokens/"]
LISTS += ["/changes/queue/", "/changes/rollouts/", "/alerts/"]


@pytest.fixture
def grow(cast, make_node):
    """Adds a node, a workload, a change and a token, all with this name. Gives the pages that show them."""

    def add(name):
        node = make_node(name, labels={"environment": name, name: name}, agent_version=name)
        workload = node.workload(node.start(name))
        give_history(workload, steady_history(2))
        change = request_change(
            cast["requester"], workload, "live", {"memory_max_bytes": 50 * MIB}, note=name, override=name
        )
        raise_alert(Kind.FIGHT, name, name, workload, change.get_absolute_url())
        create_token("test", cast["admin"], "viewer", name)
        Node.objects.update(last_refusal=name)
        workload_url = f"/workloads/{workload.pk}/"
        details = [workload_url, workload_url + "request/", f"/nodes/{node.row.pk}/", f"/changes/{change.pk}/"]
        details += [f"/changes/{change.pk}/edit/", f"/settings/environments/{workload.environment_id}/changes/"]
        return node, LISTS + details

    return add


def query_count(client, path):
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200
    return len(queries)


def test_hostile_names_stay_text(signed_in, grow):
    client = signed_in("admin")
    for path in grow(HOSTILE)[1]:
        response = client.get(path, {"search": HOSTILE, "environment": HOSTILE})
        assert HOSTILE in text_of(response), path
        assert "<script>" not in response.text, path


def test_no_page_holds_inline_script(signed_in, grow):
    client = signed_in("admin")
    for path in [*grow("one")[1], "/api/docs/", "/settings/people/", "/sign-in/"]:
        assert not re.search(
            r"<script(?![^>]* (?:src=|type=.application/json.))|<[^>]* on\w+=", client.get(path).text
        ), path


def test_query_counts_do_not_grow_with_the_fleet(signed_in, grow):
    client = signed_in("admin")
    first, paths = grow("first")
    paths.append("/settings/people/")
    before = {path: query_count(client, path) for path in paths}
    for number in range(4):
        grow(f"more-{number}")
        first.start("first")
        first.start(f"neighbour-{number}")
        create_user("test", f"person-{number}", "viewer")
    assert {path: query_count(client, path) for path in paths} == before
    # A pending change's page also checks its numbers against the workload's history.
    assert {
        path: count for path, count in before.items() if count > (23 if re.fullmatch(r"/changes/\d+/", path) else 20)
    } == {}


def test_a_simulated_site_says_so_everywhere(settings, signed_in, grow, monkeypatch):
    settings.SIMULATED = True
    admin = signed_in("admin", raise_request_exception=False)
    responses = [admin.get(path) for path in [*grow("one")[1], "/api/docs/"]]
    assert {response.status_code for response in responses} == {200}
    errors = {
        400: admin.get("/", headers={"Host": "elsewhere.example.com"}),
        401: Client().get("/api/docs/"),
        403: signed_in("viewer").get("/settings/people/"),
        404: admin.get("/workloads/99999999999999999999/"),
        410: Client().get("/sign-in/spent/"),
    }
    monkeypatch.setattr(Change, "objects", None)
    errors[500] = admin.get("/changes/")
    assert [response.status_code for response in errors.values()] == list(errors)
    csrf_failure = Client(enforce_csrf_checks=True).post("/sign-in/")
    for response in [*responses, *errors.values(), csrf_failure, Client().get("/sign-in/")]:
        assert "Simulated fleet" in response.text, response.request


def test_a_real_site_does_not(signed_in):
    assert "imulated" not in signed_in("viewer").get("/").text


def test_plotly_is_one_cached_file_that_only_chart_pages_load(signed_in, grow):
    client = signed_in("admin")
    with_plotly = [path for path in grow("one")[1] if PLOTLY_PATH in client.get(path).text]
    assert [re.sub(r"\d+", "N", path) for path in with_plotly] == ["/workloads/N/", "/nodes/N/"]
    assert "immutable" in client.head(f"/static/{PLOTLY_PATH}")["Cache-Control"]
    assert finders.find(PLOTLY_PATH).endswith("plotly.min.js")
    assert not finders.find(PLOTLY_PATH.replace("plotly.min.js", "widgetbundle.js"))
