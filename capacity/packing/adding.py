"""More nodes like those there are, for what found no place."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from capacity.packing.ledger import Ledger
from capacity.packing.model import Algorithm, Group, Host
from capacity.packing.scheduler import schedule
from capacity.packing.scheduler.attributes import Mask

MOST_HOSTS, MOST_ROUNDS = 25_000, 300


def like(host: Host, number: int, role: str = "new") -> Host:
    """A new machine: it has nothing that is unique to the other, such as its host name."""
    shared = {
        key: {name: value for name, value in (host.spec.get(key) or {}).items() if not name.startswith("unique.")}
        for key in ("Attributes", "Meta")
    }
    model = host.model or host.name
    name = f"{role} node {number} (like {model})"
    return replace(host, id=name, name=name, model=model, spec={**host.spec, **shared, "Name": name})


def with_hosts(ledger: Ledger, more: Sequence[Host]) -> Ledger:
    """The system jobs are started on them."""
    grown = Ledger([*ledger.hosts, *more], ledger.groups, ledger.placement())
    schedule(grown, {g: len(more) for g, group in enumerate(ledger.groups) if group.is_system and group.count})
    return grown


def extend(ledger: Ledger, unplaced: dict[int, int], algorithm: Algorithm, seed: int) -> tuple[Ledger, dict[int, int]]:
    """Each round adds no more than what is left must need. Gives what no number of nodes would help, by group."""
    models, numbers = ledger.hosts, itertools.count(1)
    probe = with_hosts(Ledger([], ledger.groups), [like(host, 0) for host in models])
    hopeless = {g: count for g, count in unplaced.items() if ledger.groups[g].is_system or not probe.fitting(g).any()}
    waiting = {g: count for g, count in unplaced.items() if g not in hopeless}
    for _ in range(MOST_ROUNDS):
        if not waiting or len(ledger.hosts) >= MOST_HOSTS:
            break
        chosen, served = _models_needed(ledger, probe, waiting)
        grown = with_hosts(ledger, [like(models[h], next(numbers)) for h in chosen[: MOST_HOSTS - len(ledger.hosts)]])
        others = {g: count for g, count in waiting.items() if g not in served}
        left = schedule(grown, served, algorithm, seed)  # before the others take the room
        if left == served:
            hopeless, waiting = hopeless | served, others
        else:
            waiting = left | schedule(grown, others, algorithm, seed)
            ledger = _without_unused(grown, len(models))
    return ledger, hopeless | waiting


def _models_needed(ledger: Ledger, probe: Ledger, waiting: dict[int, int]) -> tuple[list[int], dict[int, int]]:
    """And the groups that they are for: the choosiest first. Those that could share their nodes wait a round."""
    by_hosts: dict[bytes, dict[int, int]] = defaultdict(dict)
    for g, count in waiting.items():
        by_hosts[_suiting(ledger, probe, g).tobytes()][g] = count
    is_taken, chosen, served = np.zeros(len(probe.hosts), bool), list[int](), dict[int, int]()
    for key in sorted(by_hosts, key=lambda key: key.count(1)):
        suiting = np.frombuffer(key, bool)
        if not (suiting & is_taken).any():
            is_taken |= suiting
            served |= by_hosts[key]
            usual = _usual_hosts(probe, suiting)
            chosen += itertools.islice(itertools.cycle(usual), _least_count(probe, usual[0], by_hosts[key]))
    return chosen, served


def _suiting(ledger: Ledger, probe: Ledger, g: int) -> Mask:
    """Under distinct_property, only a node in a rack that is still free helps, if there is such a rack."""
    fitting = probe.fitting(g)
    racks = [quota.allowing(ledger)[: len(fitting)] for quota in ledger.rules.quotas(g) if quota.codes is not None]
    narrowed: Mask = np.logical_and.reduce([fitting, *racks])
    return narrowed if narrowed.any() else fitting


def _usual_hosts(probe: Ledger, suiting: Mask) -> list[int]:
    """Those of the most common size, with the datacenters taking turns."""
    sizes = {
        h: (probe.hosts[h].cpu_cores, round(probe.hosts[h].memory_bytes, -9)) for h in suiting.nonzero()[0].tolist()
    }
    counts = Counter(sizes.values())
    usual = max(counts, key=lambda size: (counts[size], size))
    by_datacenter = defaultdict(list)
    for h in (h for h, size in sizes.items() if size == usual):
        by_datacenter[probe.hosts[h].datacenter].append(h)
    return [h for turn in itertools.zip_longest(*by_datacenter.values()) for h in turn if h is not None]


def _least_count(probe: Ledger, h: int, counts: dict[int, int]) -> int:
    cpu = sum(probe.cpu_ask_mhz(g, h) * count for g, count in counts.items()) / max(1, probe.free_cpu_mhz[h])
    memory = sum(probe.groups[g].size.memory_mib * count for g, count in counts.items()) / max(
        1, probe.free_memory_mib[h]
    )
    largest = sorted(counts, key=lambda g: -counts[g])[:20]
    return math.ceil(max(cpu, memory, *(counts[g] / _most_on(probe, g, h, counts[g]) for g in largest)))


def _most_on(probe: Ledger, g: int, h: int, count: int) -> int:
    trial, placed = probe.copy(), 0
    while placed < count and trial.fits(g, h):
        trial.add(g, h)
        placed += 1
    return placed


def _without_unused(ledger: Ledger, original: int) -> Ledger:
    groups: Sequence[Group] = ledger.groups
    kept = [
        h for h in range(len(ledger.hosts)) if h < original or any(not groups[g].is_system for g in ledger.groups_on(h))
    ]
    if len(kept) == len(ledger.hosts):
        return ledger
    index = {h: place for place, h in enumerate(kept)}
    placement = [[index[h] for h in places if h in index] for places in ledger.placement()]
    hosts = [ledger.hosts[h] for h in kept]
    return Ledger(hosts, groups, placement)
