"""Has a real Nomad place a fleet, then follows its every step in the simulator."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np

from capacity.nomad.client import path
from capacity.nomad.specs import job_spec, node_spec
from capacity.packing.from_nomad import groups_of, host_of
from capacity.packing.ledger import Ledger
from capacity.packing.scheduler import schedule
from capacity.packing.scheduler.scoring import Scorer


def set_algorithm(lab, algorithm):
    address = "/v1/operator/scheduler/configuration"
    lab.admin.post(address, lab.admin.get(address)["SchedulerConfig"] | {"SchedulerAlgorithm": algorithm})


def finished(lab, evaluation_id):
    index = 0
    while (found := lab.admin.get(path("evaluation", evaluation_id), index=index, wait="5s"))["Status"] == "pending":
        index = found["ModifyIndex"]
    assert found["Status"] == "complete", found
    return found


def empty_ledger(lab, nodes, jobs):
    """From what Nomad has stored, cut as Trimtab stores it."""
    hosts = [host_of(node_spec(lab.admin.get(path("node", node["ID"])))) for node in nodes]
    return Ledger(
        hosts,
        [
            group
            for job in jobs
            for group in groups_of(job_spec(lab.admin.get(path("job", job["ID"]), namespace=job["Namespace"])))
        ],
    )


def nodes_used(ledger):
    """System jobs aside, since they are on all."""
    return len({h for g, group in enumerate(ledger.groups) if not group.is_system for h in ledger.hosts_of(g)})


@dataclass
class Run:
    empty: Ledger
    ledger: Ledger  # as Nomad left it
    algorithm: str
    unplaced: int = 0
    scores: Counter = field(default_factory=Counter)  # how many were compared that are not 0, by name
    worst_error: float = 0
    verdicts: int = 0
    disagreements: list = field(default_factory=list)

    def simulated(self, seed):
        """Nodes used and allocations unplaced, when the simulator is on its own."""
        ledger = self.empty.copy()
        unplaced = schedule(ledger, None, self.algorithm, seed)
        return nodes_used(ledger), sum(unplaced.values())


def run_on_nomad(lab, nodes, jobs, algorithm, with_scores=True):
    set_algorithm(lab, algorithm)
    lab.add_fake_nodes(nodes)
    evaluations = [finished(lab, lab.submit(job)["EvalID"]) for job in jobs]
    empty = empty_ledger(lab, nodes, jobs)
    run, index = Run(empty, empty.copy(), algorithm), {host.id: h for h, host in enumerate(empty.hosts)}
    for job, evaluation in zip(jobs, evaluations, strict=True):
        found = sorted(lab.allocations(job), key=lambda each: int(each["Name"].rpartition("[")[2][:-1]))
        if with_scores:
            found = [lab.admin.get(path("allocation", each["ID"])) for each in found]
        members = [g for g, group in enumerate(empty.groups) if group.job == f"{job['Namespace']}/{job['ID']}"]
        # Nomad does not record in which order it took a job's groups.
        tries = [_follow(run, order, found, evaluation, index) for order in permutations(members)]
        run = min(tries, key=lambda each: (len(each.disagreements), each.scores["off"]))
    return run


def _follow(before, order, allocations, evaluation, index):
    run = Run(
        **vars(before)
        | {"ledger": before.ledger.copy(), "scores": before.scores.copy(), "disagreements": [*before.disagreements]}
    )
    ledger, earlier_weight = run.ledger, 0
    for g in order:
        group = ledger.groups[g]
        scorer = Scorer(ledger, g, run.algorithm, earlier_weight)
        earlier_weight += scorer.spread_weight
        for allocation in (each for each in allocations if each["TaskGroup"] == group.name):
            h = index[allocation["NodeID"]]
            if not ledger.fits(g, h):
                run.disagreements.append(f"{allocation['Name']} should not fit on {ledger.hosts[h].name}")
            for recorded in allocation.get("Metrics", {}).get("ScoreMetaData", []):
                _compare(run, scorer.named(index[recorded["NodeID"]]), recorded)
            scorer.place(h)
            run.verdicts += 1
        if failure := (evaluation.get("FailedTGAllocs") or {}).get(group.name):
            run.unplaced += 1 + failure["CoalescedFailures"]
        if failure or group.is_system:
            run.verdicts += 1
            if np.any(ledger.fitting(g)):
                run.disagreements.append(f"Nomad placed no more of {group.label}. {ledger.why_not(g)}")
    return run


def _compare(run, ours, recorded):
    theirs = recorded["Scores"] | {"normalized-score": recorded["NormScore"]}
    for name in ours.keys() | theirs.keys():
        error = abs(ours.get(name, 0) - theirs.get(name, 0))
        run.worst_error = max(run.worst_error, error)
        run.scores.update({name: bool(theirs.get(name)), "off": error > 1e-9})
