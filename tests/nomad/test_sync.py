"""The inventory, against a real server and scheduler with fake nodes."""

import json

import pytest
from django.core import serializers

from capacity.alerts.models import Alert
from capacity.cluster import sync as syncing
from capacity.cluster.fetching import fetch
from capacity.cluster.models import Allocation, Client, Cluster, Job, JobTask, Pool
from capacity.cluster.sync import place_clients, sync
from capacity.fleet.models import EnvironmentRule, Workload
from capacity.fleet.workloads import environment_named, workload_for_import
from capacity.history.models import Summary
from capacity.nomad.client import path
from capacity.recommendations.advising import present_context
from capacity.recommendations.explanation import explain
from capacity.recommendations.totals import environment_totals
from capacity.sizing.advice import Ask
from capacity.units import GIB, MIB
from tests.labs.nomad.fake_nodes import fake_node
from tests.support.nomad import job, task
from tests.support.pipeline import give_history, steady_history
from tests.support.site import wait_for

LAB = {"clients": 0}


def placed(lab, place, *tasks, **fields):
    spec = job(place, *tasks, **{"Datacenters": [place]} | fields)
    lab.run(spec, "pending")
    sync()
    return spec


def workload(place, name="app", namespace="default"):
    return Workload.objects.get(name=f"{namespace}/{place}/main/{name}")


def rule(name, **conditions):
    return EnvironmentRule.objects.create(environment=environment_named(name), position=0, **conditions)


def test_tasks_of_every_namespace_and_page_become_workloads(connected, place, monkeypatch):
    monkeypatch.setattr("capacity.nomad.client.PAGE_SIZE", 2)
    connected.admin.post("/v1/namespace", {"Name": "shop"})
    connected.add_fake_nodes([fake_node(f"n{number}", place) for number in range(3)])
    rule("qa", datacenter=place)
    proxy = task("proxy", cpu=250, memory=128, Lifecycle={"Hook": "prestart", "Sidecar": True})
    setup = task("setup", memory=2048, Lifecycle={"Hook": "prestart"})
    placed(connected, place, task(cpu=1250, memory=512), proxy, setup, count=5, Namespace="shop")

    app, sidecar, init = (workload(place, name, "shop") for name in ("app", "proxy", "setup"))
    assert (app.kind, app.environment.name, app.ask) == ("nomad", "qa", Ask(0.5, None, 512 * MIB, 512 * MIB))
    assert [each.instance_count for each in (app, sidecar, init)] == [5, 5, 0]
    assert [present_context(each).group_memory_bytes // MIB for each in (app, sidecar, init)] == [128, 2048, 128]
    totals = next(each for each in environment_totals() if each.name == "qa")
    assert (totals.node_count, totals.cpu_cores.capacity, totals.memory_bytes.capacity) == (3, 24, 96 * GIB)
    assert (totals.cpu_cores.asked, totals.memory_bytes.asked) == (pytest.approx(3), 5 * 640 * MIB)
    assert Cluster.objects.get().error == ""
    assert set(Pool.objects.values_list("name", flat=True)) >= {"all", "default"}

    sync()
    assert workload(place, namespace="shop").revision == app.revision


def test_no_secret_is_stored_and_sizing_learns_from_the_spec(connected, place):
    connected.add_fake_nodes([fake_node("n", place)])
    config = {"image": "app", "auth": [{"password": "hunter2"}], "args": ["--key=hunter2"], "cpu_hard_limit": True}
    env = {"JAVA_OPTS": "-Dpassword=hunter2 -Xmx${NOMAD_META_heap}", "LIMIT": "${NOMAD_MEMORY_LIMIT}"}
    templates = [{"EmbeddedTmpl": "hunter2", "DestPath": "local/file"}]
    hcl = """job "j" {
      group "g" {
        scaling {
          max = 3
          policy {
            check "busy" {
              query = "avg_cpu-allocated"
              token = "hunter2"
              strategy "target-value" { target = 70 }
            }
          }
        }
      }
    }"""
    scaling = connected.admin.post("/v1/jobs/parse", {"JobHCL": hcl})["TaskGroups"][0]["Scaling"]
    app = task(cpu=2500, memory=3072, Driver="docker", Config=config, Env=env, Templates=templates)
    placed(connected, place, app, group={"Scaling": scaling}, Meta={"heap": "2g", "key": "hunter2"})

    models = (Cluster, Client, Job, JobTask, Allocation, Workload)
    assert "hunter2" not in serializers.serialize("json", [row for model in models for row in model.objects.all()])
    context = present_context(workload(place))
    assert (context.heap_bytes, context.scaling_target_ratio, context.node_memory_bytes) == (2 * GIB, 0.7, 32 * GIB)
    assert (context.ask.cpu_cores, context.ask.cpu_limit_cores) == (1, 1)
    assert workload(place).job_task.heap_follows_memory


def test_mhz_go_by_the_fastest_real_core(connected, place):
    connected.add_fake_nodes([fake_node("slow", place, mhz=2000, compute=48_000), fake_node("fast", place, mhz=3000)])
    capped = task("capped", cpu=3000, Driver="docker", Config={"image": "app", "cpu_hard_limit": True})
    placed(connected, place, task(cpu=3000), task("pinned", cores=2), capped)

    assert workload(place).cpu_ask_cores == 1
    assert workload(place, "capped").cpu_limit_cores == 0.5  # the inflated node's quota
    assert workload(place, "pinned").ask.cpu_cores == 2
    for name in ("app", "pinned"):
        give_history(workload(place, name), steady_history(8))
    advised = workload(place).recommendation.cpu_cores
    assert f"cpu = {round(advised * 3000)}\n" in explain(workload(place)).resources_block
    assert "{\n  cores = 2\n  memory" in explain(workload(place, "pinned")).resources_block


def test_memory_max_counts_only_once_nomad_confirms(connected, place, settings):
    connected.add_fake_nodes([fake_node("n", place)])
    placed(connected, place, task(memory=100, memory_max=400), task("free", memory_max=-1))
    before = workload(place)
    before.environment.oversubscription = True
    assert (before.memory_limit_bytes, present_context(before).oversubscription) == (100 * MIB, False)

    connected.set_oversubscription(True)
    try:
        sync()
        after = workload(place)
        assert (after.memory_limit_bytes, present_context(after).oversubscription) == (400 * MIB, True)
        assert after.revision > before.revision
        assert workload(place, "free").memory_limit_bytes is None

        connected.grant("no-operator", 'namespace "*" { policy = "read" }\nnode { policy = "read" }')
        settings.NOMAD = connected.variables("no-operator")
        sync()
        assert workload(place).memory_limit_bytes == 100 * MIB
        assert 'operator { policy = "read" }' in Cluster.objects.get().error
        assert "node_pool" in Cluster.objects.get().error
    finally:
        connected.set_oversubscription(False)


def test_children_count_toward_their_parent(connected, place):
    connected.add_fake_nodes([fake_node("n", place)])
    name = f"{place}/a?b%"
    connected.submit(job(name, Type="batch", Datacenters=[place], ParameterizedJob={"Payload": "optional"}))
    connected.submit(job(place, Type="batch", Datacenters=[place], Periodic={"Spec": "@yearly", "SpecType": "cron"}))
    connected.admin.post(path("job", place, "periodic", "force"))
    for _ in range(2):
        connected.admin.post(path("job", name, "dispatch"), {"Payload": "aHVudGVyMg=="})

    wait_for(lambda: sync() or (workload(name).instance_count, workload(place).instance_count) == (2, 1))
    assert Job.objects.filter(nomad_id__startswith=place).count() == 2


def test_only_code_and_config_move_a_version(connected, place):
    connected.add_fake_nodes([fake_node("n", place)])
    at_once = {"group": {"Update": {"MaxParallel": 0}}, "Datacenters": [place]}
    for app in (task(), task(memory=96), task(memory=96, Env={"A": "b"})):
        connected.run(job(place, app, task("other"), **at_once), "pending")
    sync()  # for the first time, so the older versions must be asked for

    first, resized, edited = Allocation.objects.filter(job__nomad_id=place).order_by("job_version")
    assert first.versions["app"] == resized.versions["app"] != edited.versions["app"]
    assert first.versions["other"] == edited.versions["other"]
    assert (workload(place).instance_count, workload(place).memory_ask_bytes) == (1, 96 * MIB)


def test_odd_jobs_stop_nothing(connected, place):
    odd = {"Datacenters": ["nowhere"], "Constraints": [{"LTarget": "${meta.a}", "Operand": "=", "RTarget": "\0"}]}
    connected.submit(job(place + "x" * 300, task(memory=10**15), **odd))
    connected.submit(job(f"{place}/main", group={"Name": "a"}, **odd))
    connected.submit(job(place, group={"Name": "main/a"}, **odd))
    sync()
    assert Workload.objects.filter(name__startswith=f"default/{place}", kind="nomad").count() == 3


def test_a_dropped_task_and_a_purged_job_keep_their_history(connected, place):
    connected.add_fake_nodes([fake_node("n", place)])
    at_once = {"group": {"Update": {"MaxParallel": 0}}}
    placed(connected, place, task("a"), **at_once)
    spec = placed(connected, place, task("b"), **at_once)
    old, new = workload(place, "a"), workload(place, "b")
    assert (old.job_task.declared, old.instance_count, new.instance_count) == (False, 0, 1)

    connected.stop(spec)
    wait_for(lambda: not connected.allocations(spec))
    connected.purge(spec)
    sync()
    new = workload(place, "b")
    assert (new.job_task.job.status, new.job_task.declared, new.instance_count) == ("gone", False, 0)


def test_a_workload_follows_most_of_its_allocations_with_its_history(connected, place):
    nodes = [fake_node(f"{place}-{tier}", place, Meta={"tier": tier}) for tier in "abc"]
    connected.add_fake_nodes(nodes)
    name = f"default/{place}/main/app"
    imported = workload_for_import(name, None)
    give_history(imported, steady_history(2))
    placed(connected, place, count=3, Constraints=[{"Operand": "distinct_hosts"}])
    assert (workload(place).pk, workload(place).kind, workload(place).environment.name) == (
        imported.pk,
        "nomad",
        "default",
    )
    assert workload_for_import(name, "named-by-the-file").pk == imported.pk

    connected.door.cut = True
    rule("one", label="tier=a"), rule("two", label="tier=b")
    place_clients()
    assert workload(place).environment.name == "default"  # a tie

    elsewhere = workload_for_import(name, "two")
    give_history(elsewhere, steady_history(2, ended_ago=10 * 86400, key="older"))
    days = Summary.objects.filter(series__workload__isnull=False).count()
    rule("two", label="tier=c")
    place_clients()
    assert (workload(place).pk, workload(place).environment.name) == (imported.pk, "two")
    assert Summary.objects.filter(series__workload=imported).count() == days


def inventory():
    models = (Pool, Client, Job, JobTask, Allocation, Workload)
    return json.loads(serializers.serialize("json", [row for model in models for row in model.objects.order_by("pk")]))


def test_trouble_is_shown_and_changes_nothing(connected, place, settings, signed_in):
    connected.admin.post("/v1/namespace", {"Name": "vault"})
    connected.add_fake_nodes([fake_node("n", place)])
    placed(connected, place, Namespace="vault")
    before, viewer = inventory(), signed_in("viewer")
    jobs, nodes = 'namespace "*" { policy = "read" }\n', 'node { policy = "read" }\n'
    rest = 'operator { policy = "read" }\nnode_pool "*" { policy = "read" }\n'
    policies = {
        "read-job": 'namespace "*" { capabilities = ["list-jobs"] }\n' + nodes + rest,
        "list-jobs": 'namespace "*" { capabilities = ["read-job"] }\n' + nodes + rest,
        "node { policy": jobs + rest,
        "the jobs in vault": jobs + 'namespace "vault" { policy = "deny" }\n' + nodes + rest,
    }
    for number, (named, policy) in enumerate(policies.items()):
        connected.grant(f"narrow{number}", policy)
        settings.NOMAD = connected.variables(f"narrow{number}")
        sync()
        assert named in Alert.objects.get(closed_at=None).message
        assert inventory() == before

    settings.NOMAD, connected.door.cut = connected.variables(), True
    sync()
    assert "Cannot reach Nomad" in viewer.get("/").text
    assert inventory() == before

    connected.door.cut = False
    sync()
    assert Alert.objects.get().closed_at
    assert "Cannot reach Nomad" not in viewer.get("/").text


def test_a_slow_pass_cannot_bring_back_the_past(connected, place, monkeypatch):
    connected.add_fake_nodes([fake_node("n", place)])
    connected.run(job(place, Datacenters=[place]), "pending")

    def overtaken(client):
        monkeypatch.setattr(syncing, "fetch", fetch)
        snapshot = fetch(client)
        placed(connected, place, task(memory=96), group={"Update": {"MaxParallel": 0}})
        return snapshot

    monkeypatch.setattr(syncing, "fetch", overtaken)
    sync()
    assert (workload(place).memory_ask_bytes, workload(place).instance_count) == (96 * MIB, 1)
    assert Cluster.objects.get().revision == 2
