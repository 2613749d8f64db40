import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from capacity.accounts.models import AuditEvent
from capacity.cluster.models import Client, Cluster
from capacity.fleet.models import EnvironmentRule, Node, Workload
from capacity.fleet.workloads import environment_named
from capacity.history.compaction import compact_round
from capacity.history.models import Segment
from tests.support.fake_node import ago, minutes
from tests.support.pages import HOSTILE, text_of

API = "/api/v1/environment-rules/"
PAGE = "/settings/environments/rules/"


@pytest.fixture
def add_rule(api):
    admin = api("admin")

    def add(environment, **fields):
        admin.post("/api/v1/environments/", {"name": environment})
        response = admin.post(API, {"environment": environment, **fields})
        assert response.status_code == 201, response.data
        return response.data

    return add


def nomad_client(name, agent=None, **spec):
    Cluster.objects.get_or_create(pk=1)
    spec = {"NodePool": "default", "NodeClass": "", "Datacenter": "dc1"} | spec
    return Client.objects.create(
        nomad_id=name, name=name, environment=environment_named("default"), agent=agent, spec=spec
    )


def places(model=Node):
    return dict(model.objects.values_list("name", "environment__name"))


def home(workload):
    return Workload.objects.get(pk=workload.pk).environment.name


def test_the_first_matching_rule_places_nodes_and_clients_at_once(add_rule, make_node, api):
    for name, labels in {"a": {"team": "x"}, "b": {"team": "x", "environment": "own"}, "c": {}, "d": {}}.items():
        make_node(name, labels=labels).report()
    nomad_client("c", Node.objects.get(name="c"), NodePool="qa-1", NodeClass="big")
    nomad_client("bare", NodePool="qa-2", Meta={"team": "x"})
    add_rule("qa", pool="qa-*", datacenter="dc1")
    team = add_rule("team", label="team=x")
    assert team["nodes"] == {"places": ["a"], "passes_over": ["b", "bare"]}
    assert places() == {"a": "team", "b": "own", "c": "qa", "d": "default"}
    assert places(Client) == {"c": "qa", "bare": "qa"}
    admin = api("admin")
    assert admin.patch(f"{API}{team['id']}/", {"position": 1}).data["nodes"]["places"] == ["a", "bare"]
    assert places(Client)["bare"] == "team"
    assert admin.delete(f"{API}{team['id']}/").status_code == 204
    assert [(each["position"], each["environment"]) for each in api("viewer").get(API).data["results"]] == [(1, "qa")]
    assert places()["a"] == "default"
    deeds = AuditEvent.objects.filter(actor="the-admin").order_by("id").values_list("action", flat=True)
    assert list(deeds) == [*["environment.created", "rule.created"] * 2, "rule.changed", "rule.deleted"]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({}, "would take every node"),
        *(({"label": label}, "KEY=VALUE") for label in ("=x", "team=", "team = x")),
        ({"label": "environment=qa"}, "never apply"),
        ({"pool": "x", "position": 2}, "between 1 and 1"),
        ({"pool": "x\0"}, "Null characters"),
        ({"pool": "x", "class": "y"}, "cannot be changed"),
        ({"pool": "x", "environment": "absent"}, "does not exist"),
    ],
)
def test_a_bad_rule_is_explained(api, fields, reason):
    environment_named("qa")
    response = api("admin").post(API, {"environment": "qa"} | fields)
    assert (response.status_code, reason in response.text) == (400, True), response.text
    assert not EnvironmentRule.objects.exists()


def test_an_admin_previews_adds_edits_reorders_and_deletes_in_the_browser(signed_in, make_node, api):
    make_node("n1", labels={"team": "x"}).report()
    admin = signed_in("admin")
    for expected in ("qa is created", "exists already"):
        assert expected in text_of(admin.post("/settings/environments/new/", {"name": " qa "}, follow=True))
    assert "must have 1 to" in text_of(admin.post("/settings/environments/new/", {"name": " "}, follow=True))
    rule = {"environment": environment_named("qa").pk, "label": "team"}
    assert "It would place 1 node n1" in text_of(admin.post(PAGE, rule | {"preview": ""}))
    assert api("admin").post(f"{API}preview/", rule | {"environment": "qa"}).data["places"] == ["n1"]
    assert "KEY=VALUE, or as KEY" in text_of(admin.post(PAGE, rule | {"label": "=x"}))
    assert (places(), EnvironmentRule.objects.count()) == ({"n1": "default"}, 0)
    admin.post(PAGE, rule | {"label": "other"})
    admin.post(PAGE, rule)
    first, second = EnvironmentRule.objects.all()
    admin.post(f"{PAGE}{first.pk}/", rule | {"environment": environment_named("dev").pk})
    assert places() == {"n1": "dev"}
    page = text_of(admin.post(f"{PAGE}{second.pk}/move/", {"position": 1}, follow=True))
    assert "1. qa label team 1 node n1" in page
    assert "2. dev label team 0 nodes Not n1" in page
    for expected in ("The rule is deleted", "just deleted"):
        assert expected in text_of(admin.post(f"{PAGE}{second.pk}/delete/", follow=True))
    assert places() == {"n1": "dev"}


def test_a_workload_follows_all_its_nodes_with_its_waiting_samples(add_rule, make_node):
    one, two, stays = (make_node(name, labels={"team": team}) for name, team in zip("abc", "xxy", strict=True))
    web, nightly, split = one.start("web"), one.start("nightly"), one.start("split")
    two.start("web")
    stays.start("split")
    one.send(web, minutes(ago(600), 5))
    workloads = [one.workload(task) for task in (web, nightly, split)]
    one.stop(nightly)
    add_rule("qa", label="team=x")
    for node in (one, two, stays):
        node.report()
    compact_round()
    assert [home(each) for each in workloads] == ["qa", "qa", "default"]
    moved = Workload.objects.get(name="web")
    assert (moved.instance_count, moved.revision > workloads[0].revision) == (2, True)
    assert Segment.objects.filter(series__workload=moved).exists()
    assert one.workload(split).environment.name == "qa"


def test_a_new_label_moves_a_workload_unless_a_namesake_is_there(make_node):
    node, other = make_node("a"), make_node("b", labels={"environment": "qa"})
    web, db = node.start("web"), node.start("db")
    before, namesake = [node.workload(web), node.workload(db)], other.workload(other.start("db"))
    node.facts["labels"] = {"environment": "qa"}
    node.report()
    assert [home(each) for each in before] == ["qa", "default"]
    assert [node.workload(web), node.workload(db)] == [before[0], namesake]


def test_namesakes_that_swap_environments_keep_their_own_history(add_rule, make_node):
    add_rule("qa", label="team=x")
    one, two = make_node("a", labels={"team": "x"}), make_node("b", labels={"team": "y"})
    workloads = {node: node.workload(node.start("web")) for node in (one, two)}
    EnvironmentRule.objects.update(label="team=y")
    for node, workload in workloads.items():
        node.report()
        assert node.row.instances.get().workload == workload
    assert [home(each) for each in workloads.values()] == ["default", "qa"]


def test_pages_show_nomads_facts_as_text_in_as_many_queries_for_any_fleet(signed_in, make_node, add_rule):
    admin = signed_in("admin")

    def grow(name):
        (node := make_node(name)).report()
        facts = dict.fromkeys(("NodePool", "NodeClass", "Datacenter"), HOSTILE)
        nomad_client(name, node.row, **facts)
        nomad_client(f"bare {name}", **facts)
        add_rule(name, pool=HOSTILE)
        with CaptureQueriesContext(connection) as queries:
            for path in ("/nodes/", f"/nodes/{node.row.pk}/", PAGE, API):
                response = admin.get(path)
                assert path == API or (HOSTILE in text_of(response) and "<script>" not in response.text), path
        return len(queries)

    assert grow(HOSTILE) == grow("two") == grow("three")
    page = text_of(admin.get("/nodes/"))
    assert "Nomad clients with no agent 3" in page
    assert page.count(f"pool {HOSTILE} class {HOSTILE} datacenter {HOSTILE}") == 6
    assert f"In Nomad Pool{HOSTILE}" in text_of(admin.get(f"/nodes/{Node.objects.get(name='two').pk}/"))
    assert "no agent 1" in text_of(admin.get("/nodes/?search=bare+two"))
