"""The simulator against a real Nomad. tests/benchmarks/placement_fidelity.py does so on more and larger fleets."""

import pytest

from capacity.nomad.client import path
from capacity.packing.from_nomad import groups_of
from capacity.packing.scheduler.blocks import at_every_level, constraint_of
from tests.benchmarks.placement_fleets import constraint, fleet, hooked, spread
from tests.benchmarks.placement_oracle import nodes_used, run_on_nomad
from tests.capacity.packing.test_operators import CASES
from tests.labs.nomad.fake_nodes import fake_node
from tests.support.nomad import job, task

LAB = {"clients": 0}


@pytest.mark.parametrize(("algorithm", "scale"), [("binpack", 1), ("spread", 4)])
def test_scores_and_verdicts_are_nomads(lab, algorithm, scale):
    run = run_on_nomad(lab, *fleet(5, 16, 100, mean_count=4, scale=scale, ruled_share=2, pool=algorithm), algorithm)
    assert run.disagreements == []
    assert run.worst_error < 1e-9
    assert min(run.scores[name] for name in ("binpack", "job-anti-affinity", "node-affinity", "allocation-spread")) > 10
    used, unplaced = zip(*map(run.simulated, range(30)), strict=True)
    assert min(used) - 2 <= nodes_used(run.ledger) <= max(used) + 2  # one run of Nomad's is one throw of the dice
    assert min(unplaced) - 5 <= run.unplaced <= max(unplaced) + 5


def test_rare_rules_are_nomads(lab):
    nodes = [fake_node(f"rare-{n}", "abc"[n % 3], cores=4, NodePool="rare", NodeMaxAllocs=9 + n) for n in range(4)]
    targets, even = [spread("${node.datacenter}", a=60)], [spread("${node.datacenter}")]
    jobs = [
        job("phases", task(), hooked("proxy", "prestart", True, cpu=900), hooked("end", "poststop", cpu=2000)),
        job("secrets", task(Resources={"CPU": 100, "MemoryMB": 500, "SecretsMB": 400})),
        job("even-over-targets", count=6, Spreads=even, group={"Spreads": targets}),
        job("targets-over-even", count=6, Spreads=targets, group={"Spreads": even}),
        job("twin", count=2),
        job("twin", count=2, Namespace="staging"),
        job("cores", task(cores=1), hooked("init", "prestart", cores=1), count=9),
        job("capped", task(cpu=1), count=40),
    ]
    lab.admin.post("/v1/namespace/staging", {"Name": "staging"})
    run = run_on_nomad(lab, nodes, [each | {"NodePool": "rare"} for each in jobs], "binpack")
    assert (run.disagreements, run.scores["off"]) == ([], 0)
    assert run.unplaced == 67 - (9 + 10 + 11 + 12)


def test_operators_are_nomads(lab):
    values = [meeting + failing for _, _, meeting, failing in CASES]
    metas = [
        {f"k{n}": each[i] for n, each in enumerate(values) if i < len(each) and each[i] is not None} for i in range(10)
    ]
    nodes = [fake_node(f"meta-{i}", NodePool="meta", Meta=meta) for i, meta in enumerate(metas)]
    constraints = [constraint(f"${{meta.k{n}}}", operator, right) for n, (operator, right, *_) in enumerate(CASES)]
    jobs = [job(f"op-{n}", Type="system", NodePool="meta", Constraints=[each]) for n, each in enumerate(constraints)]
    run = run_on_nomad(lab, nodes, jobs, "binpack", with_scores=False)
    assert (run.disagreements, run.ledger.caveats) == ([], [])
    assert all(run.ledger.placement())


@pytest.mark.parametrize("service", [{"Provider": "nomad"}, {"Connect": {"SidecarService": {}}}])
def test_a_pasted_job_gets_what_nomad_adds_to_it(lab, service):
    group = {
        "EphemeralDisk": None,
        "Networks": [{"Mode": "bridge"}],
        "Services": [{"Name": "api", "PortLabel": "80"} | service],
    }
    pasted = job(
        f"pasted-{next(iter(service))}", {"Name": "app", "Driver": "docker", "KillSignal": "SIGINT"}, group=group
    )
    lab.submit(pasted)
    [ours], [theirs] = groups_of(pasted), groups_of(lab.admin.get(path("job", pasted["ID"])))
    assert ours.tasks == theirs.tasks
    assert _constraints(ours) == _constraints(theirs)


def _constraints(group):
    return set(map(constraint_of, at_every_level(group, "Constraints")))
