import math
from collections import Counter

import numpy as np
import pytest

from capacity.packing.ledger import Ledger
from capacity.packing.model import Group, Host, TaskAsk
from capacity.packing.scheduler import schedule, scores
from capacity.packing.scheduler.ring import Ring
from capacity.packing.scheduler.scoring import Scorer
from tests.benchmarks.placement_fleets import constraint, fleet, spread
from tests.capacity.packing.ledgers import ledger_of
from tests.labs.nomad.fake_nodes import fake_node
from tests.support.nomad import job, task


def place_slowly(ledger, g, order, limit, algorithm):
    """Host by host, with nothing kept between placements but the position in the list."""
    for _ in range(ledger.groups[g].count):
        competing, skipped = [], []
        for _ in order:
            order = [*order[1:], h := order[0]]
            if ledger.fits(g, h):
                score = scores(ledger, g, h, algorithm)["normalized-score"]
                (skipped if score <= 0 and len(skipped) < 3 else competing).append((score, h))
            if len(competing) == limit:
                break
        if competing or skipped:
            ledger.add(g, max((competing + skipped)[:limit], key=lambda each: each[0])[1])


@pytest.mark.parametrize(("algorithm", "limit"), [("binpack", 2), ("spread", 5), ("binpack", 12), ("spread", 100)])
def test_the_ring_picks_what_a_walk_host_by_host_picks(algorithm, limit):
    nodes, jobs = fleet(limit, 24, 200, mean_count=6, scale=1.5, ruled_share=2)
    fast, slow, random = ledger_of(nodes, *jobs[1:]), ledger_of(nodes, *jobs[1:]), np.random.default_rng(0)
    for g, group in enumerate(fast.groups):
        order = random.permutation(len(nodes))
        Ring(fast, g, Scorer(fast, g, algorithm), order).place(group.count, limit)
        place_slowly(slow, g, order.tolist(), limit, algorithm)
    assert fast.placement() == slow.placement()
    assert sum(map(len, fast.placement())) > 100


def test_scores_have_nomads_names():
    web = job("web", task(cpu=5000, memory=8192), count=4, Affinities=[constraint("${node.unique.name}", "=", "n0")])
    ledger = ledger_of(2, web | {"Spreads": [spread("${node.datacenter}", fake=100)]}, placement=[[0]])
    fit = (20 - 2 * math.sqrt(10)) / 18
    expected = {"binpack": fit, "job-anti-affinity": -0.5, "node-affinity": 1, "allocation-spread": 0.5}
    assert scores(ledger, 0, 0, "binpack") == pytest.approx(expected | {"normalized-score": (fit + 1) / 4})
    assert scores(ledger, 0, 0, "spread")["binpack"] == pytest.approx(1 - fit)


def test_system_jobs_go_first_and_then_the_others_by_priority():
    jobs = job("low", task(memory=20000), count=2), job("high", task(memory=20000), Priority=70)
    ledger = ledger_of(
        [fake_node("a"), fake_node("b"), fake_node("tiny", mib=100), fake_node("other", NodePool="x")],
        *jobs,
        job("logs", task(memory=10000), Type="system"),
    )
    assert schedule(ledger) == {0: 1, 2: 1}
    assert sorted(ledger.placement()[2]) == [0, 1]
    assert schedule(ledger) == {0: 1, 2: 1}


def test_wanted_places_so_many_more_and_none_on_a_closed_host():
    ledger = ledger_of(3, job("web", count=9), job("other"), job("logs", Type="system"), placement=[[0], [], [1]])
    ledger.close(0)
    assert schedule(ledger, {0: 2, 1: 0, 2: 3}, "spread", -1) == {2: 2}
    assert [sorted(hosts) for hosts in ledger.placement()] == [[0, 1, 2], [], [1, 2]]


def test_spread_targets_are_met():
    nodes = [fake_node(f"n{number}", "abc"[number % 3]) for number in range(30)]
    ledger = ledger_of(nodes, job("web", count=20, Spreads=[spread("${node.datacenter}", 100, a=75, b=25, c=0)]))
    schedule(ledger)
    assert Counter(ledger.attribute(h, "${node.datacenter}") for h in ledger.placement()[0]) == {"a": 15, "b": 5}


def test_the_seed_alone_decides():
    def placed(seed):
        ledger = ledger_of(20, job("web", count=9))
        schedule(ledger, None, "binpack", seed)
        return ledger.placement()

    assert placed(1) == placed(1) != placed(2)


def test_plain_hosts_need_no_spec_and_may_have_no_room():
    groups = [Group("web", "", 3, (TaskAsk("web", 0, 400),)), Group("idle", "", 1, (TaskAsk("idle", 0, 0),))]
    assert schedule(Ledger([Host("a", "a", 1000, 1000, 1, 0), Host("b", "b", 0, 0, 0, 0)], groups)) == {0: 1}
    assert schedule(Ledger([], groups)) == {0: 3, 1: 1}
