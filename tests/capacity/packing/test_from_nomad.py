import pytest

from capacity.errors import UserError
from capacity.nomad.specs import job_spec, node_spec
from capacity.packing.from_nomad import groups_of, host_of
from capacity.packing.mobility import what_pins
from capacity.packing.model import Size, TaskAsk
from capacity.packing.scheduler.admission import admitted
from capacity.units import GIB
from tests.benchmarks.placement_fleets import hooked
from tests.capacity.packing.ledgers import ledger_of
from tests.labs.nomad.fake_nodes import fake_node
from tests.support.nomad import job, task


def test_a_host_hands_out_its_inflated_total_less_what_is_reserved():
    reserved = {"Cpu": {"CpuShares": 500}, "Memory": {"MemoryMB": 1024}, "Disk": {"DiskMB": 1000}}
    node = fake_node("n", cores=4, mhz=2000, mib=8192, compute=24000, ReservedResources=reserved)
    node["NodeResources"]["Processors"]["Topology"]["Cores"][0]["Disable"] = True
    host = host_of(node_spec(node), memory_bytes=4 * GIB)
    assert (host.cpu_mhz, host.memory_mib, host.disk_mib, host.reservable_cores) == (23500, 7168, 499_000, 3)
    assert (host.cpu_cores, host.mhz_per_core, host.memory_bytes, host.is_eligible) == (4, 2000, 4 * GIB, True)


@pytest.mark.parametrize("fields", [{"Status": "down"}, {"SchedulingEligibility": "ineligible"}, {"Drain": True}])
def test_only_a_ready_node_is_eligible(fields):
    assert not host_of(fake_node("n", **fields)).is_eligible


def test_a_pasted_job_gets_nomads_defaults():
    tasks = [{"Name": "app", "Resources": None, "Env": {"PASSWORD": "secret"}}]
    [group] = groups_of(
        {"Job": {"ID": "web", "Type": None, "TaskGroups": [{"Name": "g", "Count": None, "Tasks": tasks}]}}
    )
    assert (group.label, group.count, group.type, group.priority) == ("default/web/g", 1, "service", 50)
    assert (group.datacenters, group.pool, group.disk_mib) == (("*",), "default", 300)
    assert group.tasks == (TaskAsk("default/web/g/app", 100, 300, memory_limit_mib=300),)
    assert "secret" not in str(group.spec)


@pytest.mark.parametrize(
    ("other", "cpu_mhz", "memory_mib", "cores"),
    [
        (hooked("init", "prestart", cpu=50, memory=900), 110, 920, 0),
        (hooked("after", "poststart", cpu=50, memory=900), 160, 1120, 0),
        (hooked("end", "poststop", cpu=50, memory=900), 110, 900, 0),
        (hooked("init", "prestart", cores=2, memory=10), 110, 220, 2),
    ],
)
def test_a_group_holds_the_most_that_runs_at_once(other, cpu_mhz, memory_mib, cores):
    [group] = groups_of(
        job("j", task(cpu=100, memory=200), hooked("proxy", "prestart", True, cpu=10, memory=20), other)
    )
    assert group.size == Size(cpu_mhz, memory_mib, 10, cores)


def test_a_connect_proxy_is_added_once_however_often_a_job_is_stored():
    connect = {"SidecarService": {}, "SidecarTask": {"Resources": {"MemoryMB": 50, "CPU": None}}}
    pasted = job("j", group={"Networks": [{"Mode": "bridge"}], "Services": [{"Name": "api", "Connect": connect}]})
    [first], [again] = groups_of(pasted), groups_of(job_spec(admitted(pasted)))
    assert first.size == again.size == Size(350, 114, 10, 0)
    assert first.spec["Constraints"] == again.spec["Constraints"] != []


def test_a_sticky_disk_keeps_its_node():
    [group] = groups_of(job("db", group={"EphemeralDisk": {"Sticky": True}}))
    assert what_pins(group) == "a sticky disk"


def test_a_system_job_scaled_to_zero_has_no_group():
    assert groups_of(job("logs", Type="system", count=0)) == []


def test_an_absurd_ask_that_nomad_accepts_fits_nowhere():
    ledger = ledger_of(1, job("j", task(cores=2**62, memory=2**63 - 1)), placement=[[0, 0]])
    assert not ledger.fits(0, 0)
    assert max(ledger.free_cpu_mhz[0], ledger.free_memory_mib[0]) < 0


_BAD_PROXY = {"Connect": {"SidecarService": {}, "SidecarTask": {"Resources": {"CPU": "x"}}}}


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        ([], "nomad job run -output"),
        ({"Job": {"ID": "j"}}, "TaskGroups"),
        (job(""), "it has no ID"),
        (job("j", count=-1), r"TaskGroups\[0\].Count"),
        (job("j", task(memory="lots")), "MemoryMB"),
        (job("j", group={"Tasks": []}), "Tasks"),
        (job("j", task(), task()), "2 tasks of group main are named app"),
        (job("j", Type="cron"), "Type"),
        (job("j", Constraints=["x"]), "Constraints"),
        (job("j", group={"Services": [_BAD_PROXY]}), "CPU"),
    ],
)
def test_nonsense_is_refused_with_its_cause(pasted, cause):
    with pytest.raises(UserError, match=cause):
        groups_of(pasted)
