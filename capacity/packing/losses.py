"""What would find no place if nodes were lost, and which services one loss would take down whole."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache

import numpy as np

from capacity.packing.layouts import unplaced_in
from capacity.packing.ledger import Ledger
from capacity.packing.mobility import replicas
from capacity.packing.model import Algorithm
from capacity.packing.results import Concentration, Loss, Resilience
from capacity.packing.scheduler import schedule

MOST_NODES, MOST_GROUPS_A_LOSS, MOST_CONCENTRATED = 60, 20, 200


class Losing:
    """Losses tried one at a time on a placement that stays as it is."""

    def __init__(self, ledger: Ledger, algorithm: Algorithm, seed: int) -> None:
        self.ledger, self._algorithm, self._seed = ledger, algorithm, seed
        self.outcome = lru_cache(MOST_NODES)(self._outcome)
        self.unplaced = cache(self._unplaced)
        self._choices = cache(lambda g: int(np.count_nonzero(ledger.fitting(g))))
        self._is_shared = cache(lambda g: any(quota.codes is not None for quota in ledger.rules.quotas(g)))
        free = np.column_stack([ledger.free_cpu_mhz, ledger.free_memory_mib]) * ledger.is_open[:, None]
        self._roominess = (free / np.maximum(free.max(axis=0), 1)).min(axis=1)

    def displaced(self, lost: Sequence[int]) -> Counter[int]:
        groups = self.ledger.groups
        return Counter(g for h in lost for g in self.ledger.on_host(h) if not groups[g].is_system)

    def _outcome(self, lost: tuple[int, ...]) -> tuple[Ledger, dict[int, int]]:
        """The ledger once Nomad has placed what it can, and what it could not, by group."""
        ledger = self.ledger.copy()
        for h in lost:
            ledger.close(h)
            for g in ledger.on_host(h):
                ledger.remove(g, h)
        return ledger, schedule(ledger, self.displaced(lost), self._algorithm, self._seed)

    def _unplaced(self, lost: tuple[int, ...]) -> dict[int, int]:
        return {} if self._is_sure_to_fit(lost) else self.outcome(lost)[1]

    def _is_sure_to_fit(self, lost: Sequence[int]) -> bool:
        """Whatever Nomad chooses: each allocation has more hosts than the others can fill, or one host takes all."""
        displaced = self.displaced(lost)
        if any(map(self._is_shared, displaced)):  # under distinct_property one placement can rule out many hosts
            return False
        needed = displaced.total() + len(lost)
        scarce = [g for g in displaced if self._choices(g) < needed]
        if not scarce:
            return True
        roominess = self._roominess * self.ledger.feasible(min(scarce, key=self._choices))
        roominess[list(lost)] = -1
        trial, refuge = self.ledger.copy(), int(roominess.argmax())
        for g in displaced.elements():
            if refuge in lost or not trial.fits(g, refuge):
                return False
            trial.add(g, refuge)
        return True


def resilience(losing: Losing, tick: Callable[[float], None]) -> Resilience:
    ledger, hosts = losing.ledger, np.flatnonzero(losing.ledger.is_open).tolist()
    failures, by_datacenter, datacenters = {}, defaultdict(list), []
    for done, h in enumerate(hosts):
        tick(done / len(hosts) / 2)
        by_datacenter[ledger.hosts[h].datacenter].append(h)
        if unplaced := losing.unplaced((h,)):
            failures[h] = sum(unplaced.values())
    for done, (name, members) in enumerate(sorted(by_datacenter.items())):
        tick((1 + done / len(by_datacenter)) / 2)
        datacenters.append(_loss(losing, name, members))
    worst = sorted(failures, key=lambda h: -failures[h])[:MOST_NODES]
    concentrated = sorted(_concentrated(ledger), key=lambda each: (each.level != "node", -each.count))
    return Resilience(
        nodes=[_loss(losing, ledger.hosts[h].name, [h]) for h in worst],
        datacenters=datacenters,
        concentrated=concentrated[:MOST_CONCENTRATED],
        nodes_left_out=len(failures) - len(worst),
        concentrated_left_out=len(concentrated[MOST_CONCENTRATED:]),
    )


def _loss(losing: Losing, name: str, lost: list[int]) -> Loss:
    return Loss(name, losing.displaced(lost).total(), unplaced_in(*losing.outcome(tuple(lost)), MOST_GROUPS_A_LOSS))


def _concentrated(ledger: Ledger) -> Iterator[Concentration]:
    """With one datacenter in all, to be in one says nothing of a service."""
    has_datacenters = len({host.datacenter for host in ledger.hosts}) > 1
    for g, group in enumerate(ledger.groups):
        if group.type == "service" and (count := replicas(ledger, g)) > 1:
            hosts = [ledger.hosts[h] for h in ledger.hosts_of(g)]
            if len(hosts) == 1:
                yield Concentration(group.label, count, "node", hosts[0].name)
            elif has_datacenters and len({host.datacenter for host in hosts}) == 1:
                yield Concentration(group.label, count, "datacenter", hosts[0].datacenter)
