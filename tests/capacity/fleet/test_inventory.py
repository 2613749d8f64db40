from datetime import timedelta

from django.utils import timezone

from capacity import protocol
from capacity.accounts.tokens import create_token
from capacity.fleet.enrolment import revoke_node
from capacity.fleet.models import Instance, Node, Workload
from capacity.fleet.tasks import retire
from capacity.units import GIB, MIB
from tests.support.fake_node import ago, minutes, post


def test_a_new_instance_shows_with_its_first_report(node, api):
    node.start("apps/web", limit=512 * MIB, using=40 * MIB)
    [workload] = api("viewer").get("/api/v1/workloads/").json()["results"]
    assert (workload["name"], workload["instance_count"], workload["verdict"]) == ("apps/web", 1, "waiting")
    assert (workload["memory_limit_bytes"], workload["memory_used_bytes"]) == (512 * MIB, 40 * MIB)
    [instance] = api("viewer").get(f"/api/v1/workloads/{workload['id']}/").json()["instances"]
    assert (instance["node"], instance["memory_used_bytes"]) == ("n1", 40 * MIB)


def test_replicas_count_together_under_the_tightest_limit(make_node):
    one, other = make_node("n1"), make_node("n2")
    one.start("api", limit=2 * GIB)
    task = other.start("api", limit=GIB)
    assert Workload.objects.values_list("instance_count", "memory_limit_bytes").get() == (2, GIB)
    other.stop(task)
    assert Workload.objects.values_list("instance_count", "memory_limit_bytes").get() == (1, 2 * GIB)


def test_the_same_name_in_two_environments_is_two_workloads(make_node):
    for name in ("prod", "qa"):
        make_node(name, labels={"environment": name}).start("api")
    assert sorted(Workload.objects.values_list("environment__name", "instance_count")) == [("prod", 1), ("qa", 1)]


def test_a_backlog_does_not_revive_an_instance(node):
    task = node.start("api")
    node.stop(task)
    node.send(task, minutes(ago(600), 2))
    assert not Instance.objects.running().exists()


def test_a_node_that_has_gone_stops_counting_until_it_returns(node, api):
    node.start("api")
    Node.objects.update(reported_at=timezone.now() - timedelta(hours=1))
    retire()
    [environment] = api("viewer").get("/api/v1/environments/").json()["results"]
    assert (environment["node_count"], environment["memory_bytes"]["asked"]) == (0, 0)
    node.report()
    assert Workload.objects.get().instance_count == 1


def test_only_an_agent_token_enrols_and_never_over_a_reporting_node(node, cast):
    node.report()

    def enrol(role, name):
        return post(protocol.ENROL_PATH, create_token("test", cast[role], role), protocol.Enrolment(name)).status_code

    assert (enrol("approver", "n2"), enrol("agent", "n1"), enrol("agent", ""), enrol("agent", "n2")) == (
        403,
        409,
        400,
        200,
    )
    assert post(protocol.ENROL_PATH, node.secret, protocol.Enrolment("n3")).status_code == 401


def test_a_credential_is_good_for_reports_only_and_until_revoked(node, client):
    assert client.get("/api/v1/nodes/", headers={"Authorization": f"Bearer {node.secret}"}).status_code == 401
    assert node.secret not in str(Node.objects.values().get())
    node.start("api")
    revoke_node("test", node.row)
    assert post(protocol.REPORT_PATH, node.secret, {}).status_code == 401
    assert Workload.objects.get().instance_count == 0


def test_totals_count_each_replicas_own_limit(node, api):
    for limit in (100 * MIB, 4 * GIB, None):
        node.start("api", limit=limit)
    [environment] = api("viewer").get("/api/v1/environments/").json()["results"]
    assert round(environment["memory_bytes"]["asked"]) == 4 * GIB + 100 * MIB


def test_a_workload_is_of_the_kind_that_runs_now(node):
    node.stop(node.start("api", kind="process"))
    assert node.workload(node.start("api")).kind == "cgroup"


def test_a_stand_in_gives_way_and_does_not_push_back(node, cast):
    def enrol(**wish):
        return post(protocol.ENROL_PATH, create_token("test", cast["agent"], "agent"), protocol.Enrolment("n1", **wish))

    node.secret = enrol(stand_in=True).json()["secret"]
    node.report()
    assert [enrol().status_code, enrol(stand_in=True).status_code, enrol().status_code] == [200, 409, 409]
