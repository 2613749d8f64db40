import pytest

from capacity.packing.scheduler import schedule
from tests.benchmarks.placement_fleets import constraint, fleet
from tests.capacity.packing.ledgers import ledger_of
from tests.labs.nomad.fake_nodes import fake_node
from tests.support.nomad import job, task

NETWORKS = [{"Addresses": [{"Alias": "default", "ReservedPorts": "22,8000-8010"}]}]


def node_with(name, **resources):
    node = fake_node(name)
    node["NodeResources"] |= resources
    return node


def with_port(name, number, **fields):
    return job(name, group={"Networks": [{"ReservedPorts": [{"Value": number} | fields]}]})


def test_a_copy_and_its_original_part_ways():
    ledger = ledger_of(2, job("a", task(cores=2, memory=1000)), placement=[[0, 0]])
    twin = ledger.copy()
    twin.remove(0, 0)
    twin.close(1)
    ledger.add(0, 1)
    assert (ledger.placement(), twin.placement(), twin.on_host(0), twin.on_host(1)) == ([[0, 0, 1]], [[0]], [0], [])
    assert [list(each.free_cpu_mhz) for each in (ledger, twin)] == [[10000, 15000], [15000, 20000]]
    assert (list(twin.free_cores), ledger.fits(0, 1), twin.fits(0, 1)) == ([6, 8], True, False)
    assert twin.feasible(0) is ledger.feasible(0)
    with pytest.raises(ValueError, match="no allocation on n1"):
        twin.remove(0, 1)


def test_a_placement_that_breaks_the_rules_loads_and_an_overfull_host_takes_nothing():
    big = job("big", task(memory=20000), Constraints=[constraint("", "distinct_hosts")], Datacenters=["elsewhere"])
    ledger = ledger_of(2, big, job("small"), placement=[[0, 0], []])
    assert (ledger.free_memory_mib[0], list(ledger.fitting(1))) == (32768 - 40000, [False, True])
    assert (ledger.why_infeasible(0, 0), ledger.why_infeasible(1, 0)) == ("not in datacenter elsewhere", "")


def test_fits_and_fitting_agree():
    nodes, jobs = fleet(3, 25, 400, mean_count=5, scale=1.5, ruled_share=3)
    ledger = ledger_of(nodes, *jobs)
    schedule(ledger, None, "spread", 0)
    found = [[ledger.fits(g, h) for h in range(25)] for g in range(len(ledger.groups))]
    assert found == [list(ledger.fitting(g)) for g in range(len(ledger.groups))]
    assert 0 < sum(map(any, found)) < len(found)


def test_datacenters_are_globs_and_the_pool_all_is_every_pool():
    nodes = [fake_node("a", "eu-1"), fake_node("b", "eu-2", NodePool="gpu"), fake_node("c", "us-1")]
    jobs = [job("j", Datacenters=["eu-*"], NodePool=pool) for pool in ("", "gpu", "all")] + [
        job("k", Datacenters=["eu-?"])
    ]
    ledger = ledger_of(nodes, *jobs)
    assert [list(ledger.feasible(g).nonzero()[0]) for g in range(4)] == [[0], [1], [0, 1], []]


def test_a_static_port_is_held_across_jobs():
    jobs = with_port("a", 80), with_port("b", 80), with_port("c", 80, IgnoreCollision=True), with_port("d", 8005)
    ledger = ledger_of([node_with("n", NodeNetworks=NETWORKS), fake_node("bare")], *jobs, placement=[[0]])
    assert ledger.why_not(1) == "No host network default (1 node); port 80 is taken (1 node)."
    assert ledger.fits(2, 0)
    assert ledger.why_infeasible(3, 0) == "port 8005 is reserved"


def test_healthy_devices_are_counted_across_jobs():
    gpus = {"Vendor": "nvidia", "Type": "gpu", "Name": "t4", "Instances": [{"Healthy": n < 3} for n in range(5)]}
    asks = {"a": {"Name": "nvidia/gpu", "Count": 2}, "b": {"Name": "gpu"}, "c": {"Name": "amd/gpu"}}
    jobs = [job(name, task(Resources={"Devices": [ask]}), count=2) for name, ask in asks.items()]
    assert schedule(ledger_of([node_with("n", Devices=[gpus]), fake_node("bare")], *jobs)) == {0: 1, 1: 1, 2: 2}


def test_why_not_counts_each_node_once():
    nodes = [
        fake_node("lost"),
        fake_node("other", NodeClass="db"),
        fake_node("slow", cores=1),
        fake_node("small", mib=64),
    ]
    nodes += [fake_node("small-too", mib=64), fake_node("capped", NodeMaxAllocs=1)]
    web = job("web", task(cpu=3000, memory=100), Constraints=[constraint("${node.class}", "!=", "db")])
    ledger = ledger_of(nodes, web, placement=[[5]])
    assert ledger.why_not(0) == "It fits on 1 node."
    ledger.close(0)
    assert ledger.why_not(0) == (
        "Lost or drained (1 node); constraint ${node.class} != db is not met (1 node); "
        "not enough room under node_max_allocs (1 node); not enough CPU (1 node); not enough memory (2 nodes)."
    )


def test_why_not_tells_of_an_ask_too_large_and_of_preemption():
    jobs = job("low", task(memory=30000)), job("high", task(memory=30000), Priority=60), job("huge", task(memory=99999))
    ledger = ledger_of(1, *jobs, placement=[[0]])
    assert ledger.why_not(0) == "Not enough memory (1 node)."
    assert "may evict jobs of lower priority" in ledger.why_not(1)
    assert "even when empty" in ledger.why_not(2)
    assert ledger_of(0, job("j")).why_not(0) == "There are no nodes."


@pytest.mark.parametrize(
    ("odd", "named"),
    [
        (job("j", Constraints=[constraint("${meta.a}", "sounds_like", "b")]), "constraint ${meta.a} sounds_like b"),
        (job("j", task(Affinities=[constraint("${node.class}", "regexp", r"\Qa\E")])), "affinity ${node.class} regexp"),
        (job("j", group={"Volumes": {"v": {"Type": "csi", "Source": "ebs"}}}), "CSI volume ebs"),
        (job("j", group={"Volumes": {"v": {"Source": "disk", "PerAlloc": True}}}), "disk[n]"),
        (job("j", group={"Volumes": {"v": {"Source": "dynamic"}}}), "host volume dynamic"),
        (job("j", task(Resources={"Cores": 1, "NUMA": {"Affinity": "require"}})), "NUMA"),
        (job("j", Spreads=[{"Attribute": "${node.datacenter}", "SpreadTarget": [{"Value": "a"}]}]), "target of 0%"),
        (job("j", Type="system", Priority=60), "Preemption is not simulated"),
    ],
)
def test_what_cannot_be_evaluated_is_named_and_blocks_nothing(odd, named):
    ledger = ledger_of([fake_node("n", HostVolumes={"disk[0]": {}, "dynamic": {"ID": "1"}})], odd, job("plain"))
    [caveat] = ledger.caveats
    assert caveat.startswith("default/j/main: ")
    assert named in caveat
    assert schedule(ledger) == {}
