"""The simulator against a real Nomad with fake nodes, as root: python -m tests.benchmarks.placement_fidelity

Both are random, so means are compared. It fails if a target is missed.
"""

import argparse
import sys
from collections import Counter
from statistics import fmean

from tests.benchmarks.placement_fleets import fleet
from tests.benchmarks.placement_oracle import nodes_used, run_on_nomad
from tests.support.nomad import NomadLab

SIMULATED_RUNS = 50
FLEETS = {
    "no rules, roomy": {"nodes": 150, "allocations": 400, "ruled_share": 0},
    "batch, roomy": {"nodes": 150, "allocations": 300, "batch_share": 0.8, "ruled_share": 0.5},
    "mixed rules, roomy": {"nodes": 200, "allocations": 400},
    "many rules, small groups": {"nodes": 120, "allocations": 150, "mean_count": 3, "ruled_share": 2},
    "large groups": {"nodes": 150, "allocations": 500, "mean_count": 60, "scale": 0.5},
    "overfull": {"nodes": 30, "allocations": 400, "scale": 3},
}


def span(values):
    return f"{fmean(values):.1f} ({min(values)} to {max(values)})"


def compare(name, seed, algorithm, rounds):
    """Each round has a pool of its own, with the same fleet. Scores are fetched for the first."""
    with NomadLab(clients=0) as lab:
        fleets = [fleet(f"{name} {seed}", pool=f"p{number}", **FLEETS[name]) for number in range(rounds)]
        runs = [run_on_nomad(lab, *each, algorithm, with_scores=each is fleets[0]) for each in fleets]
    their_nodes, their_unplaced = [nodes_used(run.ledger) for run in runs], [run.unplaced for run in runs]
    our_nodes, our_unplaced = zip(*map(runs[0].simulated, range(SIMULATED_RUNS)), strict=True)
    faults = [fault for run in runs for fault in run.disagreements]
    if abs(fmean(our_nodes) - fmean(their_nodes)) > max(1, 0.03 * fmean(their_nodes)):
        faults.append("nodes used")
    if not {each == 0 for each in their_unplaced} <= {each == 0 for each in our_unplaced}:
        faults.append("whether all fits")
    if runs[0].scores["off"]:
        faults.append("scores")
    cells = [name, algorithm, *map(span, (their_nodes, our_nodes, their_unplaced, our_unplaced))]
    print(f"| {' | '.join(cells)} |", *faults, flush=True)
    return runs, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5, help="how often Nomad places each fleet")
    arguments = parser.parse_args()
    print("| Fleet | Algorithm | Nodes used: Nomad | simulator | Unplaced: Nomad | simulator |")
    found = [compare(name, arguments.seed, each, arguments.rounds) for name in FLEETS for each in ("binpack", "spread")]
    runs = [run for some, _ in found for run in some]
    print(f"{sum(run.verdicts for run in runs):,} verdicts, {sum(len(run.disagreements) for run in runs)} differ")
    print(f"Scores that are not 0: {dict(sum((run.scores for run in runs), Counter()))}")
    print(f"Largest error of a score: {max(run.worst_error for run in runs):.1e}")
    sys.exit(any(faults for _, faults in found))


if __name__ == "__main__":
    main()
