"""Fleets to plan for, and a check of moves that shares no code with the planner."""

import random
from collections import Counter
from dataclasses import replace

from capacity.packing.answer import answer
from capacity.packing.ledger import Ledger
from capacity.packing.model import Fleet, Group, Host, TaskAsk
from capacity.packing.scenario import BalanceTarget, Scenario
from capacity.packing.scheduler import schedule
from capacity.units import MIB

DISTINCT = {"Constraints": [{"Operand": "distinct_hosts"}]}
STICKY = {"EphemeralDisk": {"Sticky": True}}


def host(name, cpu=4000, memory=8192, **more):
    return Host(name, name, cpu, memory, **{"cpu_cores": cpu / 1000, "memory_bytes": memory * MIB} | more)


def group(name, count=1, cpu=100, memory=1024, **more):
    return Group(name, "", count, (TaskAsk(name, cpu, memory),), **more)


def requires(attribute, value):
    return {"Constraints": [{"LTarget": attribute, "Operand": "=", "RTarget": value}]}


def placed(hosts, *groups_with_places):
    return Fleet(hosts, [each for each, _ in groups_with_places], [places for _, places in groups_with_places])


def scheduled(hosts, groups, algorithm="spread", seed=0):
    """What does not fit is left out of the counts."""
    ledger = Ledger(hosts, groups)
    left = schedule(ledger, None, algorithm, seed)
    groups = [g if g.is_system else replace(g, count=g.count - left.get(i, 0)) for i, g in enumerate(groups)]
    return Fleet(hosts, groups, ledger.placement())


def plan(fleet, usage=None, advised=None, target=None, progress=lambda share, doing: None, **scenario):
    target = target or BalanceTarget()
    return answer(fleet, Scenario(**scenario), usage, advised=advised or {}, target=target, progress=progress)


def mixed_fleet(seed, nodes, allocations, fullness=0.55):
    """Three sizes of node in three datacenters, with system jobs, constraints, ports and sticky disks."""
    chance, hosts = random.Random(seed), []
    for number in range(nodes):
        scale = chance.choice([1, 1, 2, 4]) if number > 3 else 2
        meta = {"Meta": {"disk": "ssd" if number % 4 == 0 else "hdd", "rack": f"r{number % 7}"}}
        details = {"datacenter": f"dc{number % 3}", "monthly_price": 70.0 * scale, "spec": meta}
        hosts.append(host(f"n{number}", 16000 * scale, 32768 * scale, is_eligible=number % 23 != 9, **details))
    groups, left = [], allocations
    while left:
        count = min(left, chance.choice([1, 1, 2, 2, 3, 5, 8, 20]))
        rules = chance.choices(_RULES, [70, 8 * (count < nodes / 3), 6, 8, 3 * (count < 6), 15 / allocations * nodes])[
            0
        ]
        groups.append((count, chance.lognormvariate(0, 0.8), chance.lognormvariate(0, 0.8), rules))
        left -= count
    mhz = 0.8 * fullness * sum(h.cpu_mhz for h in hosts) / sum(count * cpu for count, cpu, _, _ in groups)
    mib = fullness * sum(h.memory_mib for h in hosts) / sum(count * memory for count, _, memory, _ in groups)
    services = [
        group(f"job{number}", count, min(12000, int(cpu * mhz) + 1), min(24000, int(memory * mib) + 1), **rules)
        for number, (count, cpu, memory, rules) in enumerate(groups)
    ]
    return scheduled(hosts, [group("logs", 1, 100, 256, type="system"), *services], seed=seed)


_RULES = [
    {},
    {"spec": DISTINCT},
    {"spec": requires("${meta.disk}", "ssd")},
    {"datacenters": ("dc0", "dc1")},
    {"spec": {"Constraints": [{"LTarget": "${meta.rack}", "Operand": "distinct_property"}]}},
    {"spec": STICKY},
]


def after_moves(fleet, moves):
    """Makes them in order and checks each. Gives the names of each group's nodes."""
    hosts, groups = {each.name: each for each in fleet.hosts}, {each.label: each for each in fleet.groups}
    places = {g.label: [fleet.hosts[h].name for h in at] for g, at in zip(fleet.groups, fleet.placement, strict=True)}
    cpu, memory = Counter(), Counter()

    def book(label, node, sign):
        cpu[node] += sign * groups[label].tasks[0].cpu_mhz
        memory[node] += sign * groups[label].tasks[0].memory_mib

    for label, nodes in places.items():
        for node in nodes:
            book(label, node, 1)
    for move in moves:
        moving, target, nodes = groups[move.group], hosts[move.to_node], places[move.group]
        was_apart = _apart(hosts, nodes)
        nodes.remove(move.from_node)
        _check_rules(moving, target, [hosts[node] for node in nodes])
        nodes.append(move.to_node)
        book(move.group, move.from_node, -1)
        book(move.group, move.to_node, 1)
        assert cpu[target.name] <= target.cpu_mhz, move
        assert memory[target.name] <= target.memory_mib, move
        assert _apart(hosts, nodes) >= was_apart & _apart(hosts, _names(fleet, moving)), move
    return places


def _names(fleet, moving):
    return [fleet.hosts[h].name for h in fleet.placement[next(i for i, g in enumerate(fleet.groups) if g is moving)]]


def _apart(hosts, nodes):
    return {level for level in ("name", "datacenter") if len({getattr(hosts[node], level) for node in nodes}) > 1}


def _check_rules(moving, target, others):
    assert target.is_eligible
    assert not moving.is_system
    assert moving.spec != STICKY
    assert moving.datacenters == ("*",) or target.datacenter in moving.datacenters
    for rule in moving.spec.get("Constraints", []):
        if rule["Operand"] == "distinct_hosts":
            assert target not in others
        elif rule["Operand"] == "distinct_property":
            assert target.spec["Meta"]["rack"] not in [other.spec["Meta"]["rack"] for other in others]
        else:
            assert target.spec["Meta"]["disk"] == rule["RTarget"]
