"""The job route, driven by the real engine on a real Nomad with the least policy for writing."""

import json

import pytest

from capacity.alerts.models import Alert, Kind
from capacity.cluster.sync import sync
from capacity.errors import UserError
from capacity.fleet.models import Workload
from capacity.nomad.client import path
from capacity.nomad.errors import UnreachableError
from capacity.nomad.remote_job import RemoteJob
from capacity.nomad.resizing import Place
from capacity.recommendations.models import Recommendation, Setback
from capacity.units import MIB
from enforcement.changes import checks, deciding, offers, requesting, tasks, undoing
from enforcement.changes.models import Change
from enforcement.changes.routes.base import Harmed
from enforcement.changes.routes.job.driver import DRIVER
from enforcement.changes.routes.job.patch import patch_of
from tests.support.nomad import job, task
from tests.support.site import wait_for

QUICK = {"MaxParallel": 1, "HealthCheck": "task_states", "MinHealthyTime": 10**8}
SOURCE = """variable "cpu" {}
job "sourced" {
  group "main" {
    count = 0
    scaling {
      max = 3
      policy { cooldown = "1m" }
    }
    task "app" {
      driver = "exec"
      config { command = "/bin/hog" }
      env { PASSWORD = "hunter2" }
      identity {
        name = "other"
        aud  = ["other"]
      }
      resources {
        cpu    = var.cpu
        memory = 128
      }
    }
  }
}
"""


class Killed(BaseException):
    pass


class Operator:
    def __init__(self, lab, cast):
        self.lab, self.cast = lab, cast

    def read(self, name):
        return self.lab.admin.get(path("job", name))

    def memory(self, name):
        return self.read(name)["TaskGroups"][0]["Tasks"][0]["Resources"]["MemoryMB"]

    def sizes(self, name, task_name="app"):
        return Place("main", task_name).sizes_in(self.read(name))

    def source(self, name):
        return self.lab.admin.get(path("job", name, "submission"), version=self.read(name)["Version"])

    def scale(self, name, count):
        self.lab.admin.post(path("job", name, "scale"), {"Count": count, "Target": {"Group": "main"}})

    def start(self, name):
        self.scale(name, 1)
        return wait_for(lambda: self.lab.allocations(job(name), "running"), 30)

    def deploy(self, name, *tasks, count=1, update=None, group=None):
        self.lab.run(job(name, *tasks, count=count, group={"Update": QUICK | (update or {})} | (group or {})))
        self.deployed(name)

    def deployed(self, name):
        wait_for(lambda: self.lab.admin.get(path("job", name, "deployment"))["Status"] == "successful", 30)

    def workload(self, name, task_name="app"):
        sync()
        return Workload.objects.get(name=f"default/{name}/main/{task_name}")

    def approve(self, name, mib, task_name="app", **numbers):
        workload = self.workload(name, task_name)
        numbers |= {"memory_bytes": mib * MIB} if mib else {}
        change = requesting.request_change(self.cast["requester"], workload, "job", numbers)
        deciding.approve(self.cast["approver"], change)
        return change

    def drive(self, change, condition):
        def step():
            tasks.advance_changes()
            tasks.watch_changes()
            change.refresh_from_db()
            return condition()

        wait_for(step, 30, lambda: f"{change.state}: {change.reason} {change.ledger}")

    def until(self, change, state):
        self.drive(change, lambda: change.state not in ("approved", "applying") and not change.is_rolling_back)
        assert change.state == state, change.reason
        return change

    def undo(self, change):
        undoing.undo(self.cast["approver"], change)
        return self.until(change, "rolled_back")


@pytest.fixture
def operator(lab, cast, settings, monkeypatch):
    settings.NOMAD = lab.variables("write")
    # No agent runs here, so the rollout would wait for samples.
    monkeypatch.setattr(checks, "shrink_concerns", lambda *_: [])
    monkeypatch.setattr("enforcement.changes.transitions.run_soon", lambda *_: None)
    yield Operator(lab, cast)
    lab.set_oversubscription(False)
    for each in lab.admin.get("/v1/jobs"):
        if not each["Stop"] and "/" not in each["ID"]:
            lab.stop(each)


def test_a_shrink_lets_a_blocked_job_fit_and_then_cannot_be_undone(operator, lab):
    operator.deploy("greedy", task(memory=1500))
    lab.submit(blocked := job("blocked", task(memory=1000)))
    wait_for(lambda: any(each["Status"] == "blocked" for each in lab.admin.get("/v1/job/blocked/evaluations")))
    change = operator.until(operator.approve("greedy", 64), "watching")
    wait_for(lambda: lab.allocations(blocked, "running"), 30)
    assert json.loads(operator.source("greedy")["Source"])["Job"]["TaskGroups"] == operator.read("greedy")["TaskGroups"]
    assert "memory is exhausted" in undoing.undo_concerns(change)[0].message
    undoing.undo(operator.cast["approver"], change)
    assert "memory is exhausted" in operator.until(change, "rollback_failed").reason


@pytest.mark.parametrize(("driver", "update"), [("exec", {}), ("raw_exec", {"MaxParallel": 0})])
def test_a_bad_shrink_is_rolled_back_with_no_person(operator, lab, driver, update):
    name, app = f"bad-{driver}", task(hog=(0, 0, 80, 0), memory=128, Driver=driver)
    if driver == "raw_exec":
        app["Config"]["command"] = str(lab.folder / "bin" / "hog")
    lab.run(job(name, app, group={"Update": QUICK | update | {"MinHealthyTime": 10**9}}))
    change = operator.approve(name, 40)
    operator.drive(change, lambda: change.state == "rolled_back")
    assert "killed for lack of memory" in change.reason
    assert operator.memory(name) == 128
    assert Setback.objects.get().harmful == 40 * MIB


def test_a_grow_is_refused_if_only_its_first_step_fits(operator):
    operator.deploy("growing", count=2)
    assert "memory is exhausted on 1 node" in operator.until(operator.approve("growing", 1200), "refused").reason
    assert operator.read("growing")["Version"] == 0


def test_counts_survive_the_resize_and_its_undoing_but_an_edit_or_downtime_stops_it(operator, lab):
    operator.deploy("scaled", count=2)
    change = operator.approve("scaled", 48)
    operator.scale("scaled", 1)
    assert "did not accept downtime" in operator.until(change, "refused").reason
    change = operator.approve("scaled", 48)
    operator.scale("scaled", 2)
    operator.until(change, "watching")
    assert (operator.memory("scaled"), operator.read("scaled")["TaskGroups"][0]["Count"]) == (48, 2)
    operator.scale("scaled", 1)
    operator.undo(change)
    assert (operator.memory("scaled"), operator.read("scaled")["TaskGroups"][0]["Count"]) == (64, 1)
    change = operator.approve("scaled", 48)
    lab.submit(operator.read("scaled") | {"Meta": {"release": "2"}})
    operator.until(change, "stale")
    assert operator.memory("scaled") == 64


@pytest.mark.parametrize("error", [Killed(), UnreachableError("no reply")], ids=["killed", "lost"])
@pytest.mark.parametrize("arrives", [False, True])
def test_a_dead_worker_or_lost_reply_leaves_it_applied_once(operator, lab, monkeypatch, error, arrives):
    name, register = f"once-{type(error).__name__}-{arrives}", RemoteJob.register
    lab.submit(job(name, count=0))
    change = operator.approve(name, 48)

    def interrupted(*arguments):
        if arrives:
            register(*arguments)
        raise error

    with monkeypatch.context() as patched:
        patched.setattr(RemoteJob, "register", interrupted)
        try:
            tasks.advance_changes()
        except Killed:
            assert isinstance(error, Killed)
    assert Change.objects.get().ledger["intent"]
    operator.until(change, "watching")
    assert (operator.memory(name), operator.read(name)["Version"]) == (48, 1)


def test_batch_and_stopped_jobs_are_never_run(operator, lab):
    lab.run(job("batch", Type="batch"))
    lab.run(job("finished", task(Driver="raw_exec", Config={"command": "/bin/true"}), Type="batch"), "complete")
    for name in ("batch", "finished"):
        with pytest.raises(UserError, match="run it again"):
            operator.approve(name, 48)
    operator.deploy("stopped")
    change = operator.until(operator.approve("stopped", 48), "watching")
    second = operator.approve("stopped", 40)
    lab.stop(stopped := job("stopped"))
    assert "stopped" in operator.until(second, "refused").reason
    operator.undo(change)
    assert (operator.memory("stopped"), operator.read("stopped")["Stop"], lab.allocations(stopped)) == (64, True, [])


def test_a_parent_is_resized_without_touching_its_running_child(operator, lab):
    lab.submit(job("parent", Type="batch", ParameterizedJob={}))
    child = {"ID": lab.admin.post("/v1/job/parent/dispatch", {})["DispatchedJobID"], "Namespace": "default"}
    [running] = wait_for(lambda: lab.allocations(child, "running"))
    operator.until(operator.approve("parent", 48), "watching")
    assert operator.memory("parent") == 48
    assert [each["ID"] for each in RemoteJob(lab.admin, "default", "parent").allocations("main")] == [running["ID"]]
    lab.admin.post(path("job", "parent"), {"Job": operator.read("parent") | {"Stop": True}})


def test_canaries_wait_for_the_operator_and_an_undo_does_not(operator, lab):
    operator.deploy("canary", update={"Canary": 1})
    change = operator.approve("canary", 48)
    operator.drive(change, lambda: "promote its canaries" in change.reason)
    assert not lab.admin.get("/v1/job/canary/deployment")["TaskGroups"]["main"]["Promoted"]
    operator.undo(change)
    assert operator.memory("canary") == 64


def test_a_system_job_is_resized(operator, lab):
    lab.run(system := job("system", Type="system", group={"Update": QUICK}))
    operator.until(operator.approve("system", 48), "watching")
    assert [each["JobVersion"] for each in lab.allocations(system, "running")] == [1]


def test_stored_hcl_is_patched_and_a_later_deploy_is_flagged(operator, lab, settings):
    lab.grant("no-parse", lab.policies["read"], lab.policies["write"].replace('"parse-job", ', ""))
    parsed = lab.admin.post("/v1/jobs/parse", {"JobHCL": SOURCE, "Variables": "cpu = 100"})
    deploy = {"Job": parsed, "Submission": {"Format": "hcl2", "Source": SOURCE, "VariableFlags": {"cpu": "100"}}}
    lab.admin.post("/v1/jobs", deploy)
    change = operator.approve("sourced", 48, cpu_cores=0.2)
    assert operator.until(change, "watching").reason == "Version 1 of the job runs."
    mhz = operator.read("sourced")["TaskGroups"][0]["Tasks"][0]["Resources"]["CPU"]
    stored = operator.source("sourced")
    assert (stored["Source"], stored["VariableFlags"]) == (SOURCE.replace("128", "48"), {"cpu": str(mhz)})
    assert "+        memory = 48\n" in patch_of(change)
    assert "hunter2" not in json.dumps(change.ledger)
    operator.undo(change)
    assert (operator.source("sourced")["Source"], operator.memory("sourced")) == (SOURCE, 128)

    settings.NOMAD = lab.variables("no-parse")
    change = operator.until(operator.approve("sourced", 48), "watching")
    assert operator.source("sourced")["Format"] == "json"
    tasks.review_changes()
    assert not Change.objects.get(pk=change.pk).drift
    lab.admin.post("/v1/jobs", deploy)
    sync()
    tasks.review_changes()
    assert "memory = 128" in Change.objects.get(pk=change.pk).drift
    assert Alert.objects.filter(kind=Kind.UNDONE_BY_DEPLOY).exists()


def test_a_limit_needs_oversubscription_at_the_write_and_a_denial_names_the_capability(operator, lab, settings):
    lab.submit(job("split", count=0))
    lab.set_oversubscription(True)
    change = operator.approve("split", 32, memory_max_bytes=64 * MIB)
    lab.set_oversubscription(False)
    assert "turned off" in operator.until(change, "refused").reason
    with pytest.raises(UserError, match="oversubscription"):
        operator.approve("split", 32, memory_max_bytes=64 * MIB)
    settings.NOMAD = lab.variables("read")
    assert "plan-job" in operator.until(operator.approve("split", 48), "refused").reason


def test_a_kill_that_a_person_asked_nomad_for_is_no_harm(operator, lab):
    operator.deploy("late", task(hog=(0, 0, 30, 0), memory=128))
    change = operator.until(operator.approve("late", 64), "watching")
    [allocation] = lab.allocations(job("late"), "running")
    lab.admin.post(path("client", "allocation", allocation["ID"], "signal"), {"Signal": "SIGKILL"})
    wait_for(lambda: lab.allocations(job("late"))[0]["TaskStates"]["app"]["Restarts"], 30)
    vitals = DRIVER.watch(change)
    assert (vitals.oom_kills, vitals.restarts) == (0, 0)


def test_an_undo_finds_that_nomad_has_reverted_already(operator, lab):
    operator.deploy("reverted", update={"AutoRevert": True, "Canary": 1})
    wait_for(lambda: operator.read("reverted")["Stable"])
    change = operator.approve("reverted", 48)
    operator.drive(change, lambda: "promote its canaries" in change.reason)
    lab.admin.post(path("deployment", "fail", lab.admin.get("/v1/job/reverted/deployment")["ID"]), {})
    operator.until(change, "rolled_back")
    assert (operator.memory("reverted"), operator.read("reverted")["Version"]) == (64, 2)
    assert not Setback.objects.exists()


def test_a_kill_after_the_deployment_has_succeeded_is_rolled_back(operator, lab):
    go = lab.folder / "grow"
    script = f"until [ -e {go} ]; do sleep 0.1; done; exec {lab.folder}/bin/hog 0 0 80 0"
    operator.deploy("later", task(memory=128, Driver="raw_exec", Config={"command": "/bin/sh", "args": ["-c", script]}))
    change = operator.until(operator.approve("later", 40), "watching")
    go.touch()
    operator.drive(change, lambda: change.state == "rolled_back")
    assert "killed for lack of memory" in change.reason
    assert operator.memory("later") == 128


def test_a_first_memory_max_below_the_old_memory_is_a_lowering(operator, lab):
    lab.set_oversubscription(True)
    lab.submit(job("first-max", task(memory=300), count=0))
    workload = operator.workload("first-max")
    for limit_mib, acceptable in [(200, {}), (300, {}), (400, {"memory_max_bytes": 400 * MIB})]:
        workload.recommendation = Recommendation(
            maturity="provisional", memory_bytes=100 * MIB, memory_max_bytes=limit_mib * MIB
        )
        assert offers.acceptable_advice(workload, "job") == acceptable
    change = operator.until(operator.approve("first-max", 100, memory_max_bytes=200 * MIB), "watching")
    undoing.take_back(change, Harmed("It was killed."))
    operator.until(change, "rolled_back")
    assert operator.sizes("first-max") == (100, 0, 300, 0)
    numbers = {"memory_bytes": 150 * MIB, "memory_max_bytes": 200 * MIB}
    again = checks.concerns(operator.workload("first-max"), "job", numbers)
    assert [each.message[:23] for each in again if each.blocks] == ["Memory limit of 200 MiB"]


def test_a_lower_reservation_keeps_the_limit_and_a_later_limit_is_no_drift(operator, lab):
    lab.set_oversubscription(True)
    lab.submit(job("kept", task(memory=300), count=0))
    operator.until(operator.approve("kept", 100, memory_max_bytes=300 * MIB), "watching")
    assert operator.sizes("kept") == (100, 0, 100, 300)
    operator.until(operator.approve("kept", None, memory_max_bytes=200 * MIB), "watching")
    sync()
    tasks.review_changes()
    assert not Alert.objects.filter(kind=Kind.UNDONE_BY_DEPLOY).exists()


def test_a_task_with_secrets_is_never_left_without_memory(operator, lab):
    app = task(memory=128)
    app["Resources"]["SecretsMB"] = 2
    lab.submit(job("secrets", app, count=0))
    before = operator.until(operator.approve("secrets", None, cpu_cores=0.02), "watching")
    lab.set_oversubscription(True)
    undoing.undo(operator.cast["approver"], before)
    assert "almost no memory" in operator.until(before, "rollback_failed").reason
    change = operator.until(operator.approve("secrets", 64, memory_max_bytes=64 * MIB), "watching")
    operator.undo(change)
    [running] = operator.start("secrets")
    assert int((lab.cgroup("c1", "memory", running["ID"], "app") / "memory.limit_in_bytes").read_text()) >= 128 * MIB


def test_no_task_loses_its_memory_max_once_oversubscription_is_off(operator, lab):
    lab.set_oversubscription(True)
    lab.submit(job("burst", task(memory=40, memory_max=256), task("side"), count=0, group={"Update": QUICK}))
    change = operator.until(operator.approve("burst", None, memory_max_bytes=128 * MIB), "watching")
    operator.start("burst")
    operator.deployed("burst")
    lab.set_oversubscription(False)
    assert "turned off" in undoing.undo_concerns(change)[0].message
    undoing.undo(operator.cast["approver"], change)
    assert "app would be killed above 40 MiB" in operator.until(change, "rollback_failed").reason
    assert "app would be killed" in operator.until(operator.approve("burst", 48, "side"), "refused").reason
    assert operator.read("burst")["Version"] == 2


@pytest.mark.parametrize("sidecar_task", [None, {"Resources": {"CPU": 200, "MemoryMB": 100}}], ids=["plain", "sized"])
def test_a_connect_proxy_is_resized_and_put_back(operator, lab, sidecar_task):
    name, proxy = f"mesh-{bool(sidecar_task)}", "connect-proxy-web"
    service = {"Name": "web", "PortLabel": "80", "Connect": {"SidecarService": {}, "SidecarTask": sidecar_task}}
    group = {"Networks": [{"Mode": "bridge"}], "Services": [service], "EphemeralDisk": {"SizeMB": 300}}
    lab.submit(job(name, count=0, group=group))
    old = operator.sizes(name, proxy)
    change = operator.until(operator.approve(name, 48, proxy), "watching")
    assert "later deploy" not in change.reason
    assert (operator.sizes(name, proxy), operator.memory(name)) == (old._replace(memory_mib=48), 64)
    operator.undo(change)
    assert operator.sizes(name, proxy) == old


def test_a_periodic_job_keeps_all_else_and_is_not_launched(operator, lab):
    app = task(Env={"BIG": "9007199254740993", "TEXT": "é\n${x}"}, KillTimeout=2**53 + 1)
    lab.submit(job("nightly", app, Type="batch", Periodic={"Specs": ["0 0 29 2 *"]}, Meta={"a.b": ""}))
    lab.admin.post("/v1/job/nightly/versions/gold/tag", {"Version": 0})
    before = operator.read("nightly")
    operator.undo(operator.until(operator.approve("nightly", 48), "watching"))
    after = operator.read("nightly")
    moved = {key for key in before if before[key] != after[key]}
    assert moved - {"NomadTokenID"} == {"Version", "VersionTag", "SubmitTime", "ModifyIndex", "JobModifyIndex"}
    assert [each["ID"] for each in lab.admin.get("/v1/jobs", prefix="nightly")] == ["nightly"]


def test_two_changes_of_one_job_take_turns_and_an_undo_spares_others_numbers(operator, lab):
    lab.submit(job("pair", task(), task("side"), count=0))
    first, second = operator.approve("pair", 48, cpu_cores=0.02), operator.approve("pair", 40, "side")
    operator.drive(second, lambda: f"waits for change {first.pk}" in second.reason)
    operator.until(second, "watching")
    operator.until(first, "watching")
    assert (operator.memory("pair"), operator.sizes("pair", "side").memory_mib) == (48, 40)
    edited = operator.read("pair")
    assert edited["Version"] == 2
    edited["TaskGroups"][0]["Tasks"][0]["Resources"]["MemoryMB"] = 96
    lab.submit(edited)
    assert "other numbers, which stay" in operator.undo(first).reason
    assert (operator.sizes("pair"), operator.sizes("pair", "side").memory_mib) == ((100, 0, 96, 0), 40)


def test_a_version_whose_deployment_failed_is_not_rolled_out_again(operator, lab):
    operator.deploy("broken", update={"Canary": 1})
    lab.submit(operator.read("broken") | {"Meta": {"release": "2"}})
    wait_for(lambda: len(lab.allocations(job("broken"))) == 2)
    lab.admin.post(path("deployment", "fail", lab.admin.get("/v1/job/broken/deployment")["ID"]), {})
    assert "Mend the job first" in operator.until(operator.approve("broken", 48), "refused").reason


def test_the_preview_knows_of_the_last_shared_core(operator, lab):
    [node] = lab.admin.get("/v1/nodes", resources=True)
    numbers = {"cpu_cores": len(node["NodeResources"]["Cpu"]["ReservableCpuCores"])}
    for name, datacenters, is_refused in [("pinned", ["*"], True), ("pinned-far", ["elsewhere"], False)]:
        lab.submit(job(name, task(cores=1), Type="batch", ParameterizedJob={}, Datacenters=datacenters))
        found = DRIVER.concerns(operator.workload(name), numbers)
        assert any(each.blocks and "last shared core of c1" in each.message for each in found) == is_refused


def test_a_job_whose_id_ends_like_an_address_of_nomad_is_synced_and_resized(operator, lab):
    names = ["team/services", "team/plan", "team/allocations", "a/../b", '100%"é?']
    for name in names:
        lab.submit(job(name, count=0))
    for name in names:
        assert operator.workload(name).memory_limit_bytes == 64 * MIB
    for name in ("team/plan", names[-1]):
        operator.undo(operator.until(operator.approve(name, 48), "watching"))
