"""How Nomad ranks the hosts that an allocation fits on: by the mean of the scores that apply."""

from typing import TYPE_CHECKING

import numpy as np

from capacity.packing.model import Algorithm
from capacity.packing.scheduler.attributes import Numbers
from capacity.packing.scheduler.blocks import Block, at_every_level, constraint_of
from capacity.packing.scheduler.spreading import Scores, spread_weight, spreads_of

if TYPE_CHECKING:
    from capacity.packing.ledger import Ledger

FIT, ANTI_AFFINITY, AFFINITY = "binpack", "job-anti-affinity", "node-affinity"
SPREAD, FINAL = "allocation-spread", "normalized-score"


def scores(ledger: "Ledger", g: int, h: int, algorithm: Algorithm) -> dict[str, float]:
    """For one more allocation, by the names in Nomad's metrics. One that does not apply is 0."""
    return Scorer(ledger, g, algorithm).named(h)


def summed(parts: dict[str, Scores]) -> tuple[Scores, Scores]:
    """Their sum, and how many of them apply."""
    total, counted = parts[FIT], np.full(len(parts[FIT]), 1.0 + (AFFINITY in parts))
    if ANTI_AFFINITY in parts:
        total = total + parts[ANTI_AFFINITY]
        counted += parts[ANTI_AFFINITY] != 0
    return total + parts[AFFINITY] if AFFINITY in parts else total, counted


class Scorer:
    """Of one group. `earlier_weight` is that of the spread blocks of the groups before it in the evaluation."""

    def __init__(self, ledger: "Ledger", g: int, algorithm: Algorithm, earlier_weight: int = 0) -> None:
        group = self._group = ledger.groups[g]
        self._ledger, self._g, self._algorithm = ledger, g, algorithm
        weight = 0 if group.is_system else spread_weight(group)
        self.spreads = list(spreads_of(group, ledger.rules.attributes, earlier_weight + weight)) if weight else []
        self.affinities = self._affinities(blocks) if (blocks := at_every_level(group, "Affinities")) else None
        self._penalties: Scores | None = None
        for h, count in ledger.hosts_of(g).items():
            self._note(h, count)

    def place(self, h: int) -> None:
        self._ledger.add(self._g, h)
        self._note(h, 1)

    def named(self, h: int) -> dict[str, float]:
        hosts = np.array([h])
        parts = self.own_parts(hosts)
        parts |= {SPREAD: self.spread(hosts), FINAL: self.final(hosts, *summed(parts))}
        return {ANTI_AFFINITY: 0.0, AFFINITY: 0.0} | {name: float(part[0]) for name, part in parts.items()}

    def own_parts(self, hosts: Numbers) -> dict[str, Scores]:
        """Those that change only when the host itself gets an allocation."""
        parts = {FIT: self._fit(hosts)}
        if self._group.is_system:
            return parts
        if self._penalties is not None:
            parts[ANTI_AFFINITY] = self._penalties[hosts]
        if self.affinities is not None:
            parts[AFFINITY] = self.affinities[hosts]
        return parts

    def spread(self, hosts: Numbers) -> Scores:
        first, *others = [spread.boosts()[spread.codes[hosts]] for spread in self.spreads] or [np.zeros(len(hosts))]
        return sum(others, first)

    def final(self, hosts: Numbers, total: Scores, counted: Scores) -> Scores:
        if not self.spreads:
            return total / counted
        boosts = self.spread(hosts)
        final: Scores = (total + boosts) / (counted + boosts.astype(bool))
        return final

    def _fit(self, hosts: Numbers) -> Scores:
        ledger, memory_mib = self._ledger, self._group.size.memory_mib
        free_cpu = (ledger.free_cpu_mhz[hosts] - ledger.cpu_ask_mhz(self._g, hosts)) / np.maximum(
            ledger.cpu_mhz[hosts], 1
        )
        free_memory = (ledger.free_memory_mib[hosts] - memory_mib) / np.maximum(ledger.memory_mib[hosts], 1)
        emptiness = 10.0**free_cpu + 10.0**free_memory
        fit: Scores = (20 - emptiness if self._algorithm == "binpack" else emptiness - 2) / 18
        return fit

    def _note(self, h: int, added: int) -> None:
        for spread in self.spreads:
            spread.add(h, added)
        if self._penalties is None:
            self._penalties = np.zeros(len(self._ledger.hosts))
        self._penalties[h] = -(self._ledger.hosts_of(self._g)[h] + 1) / (self._group.count or 1)

    def _affinities(self, blocks: list[Block]) -> Scores:
        matched, weights = np.zeros(len(self._ledger.hosts)), [block.get("Weight") or 50 for block in blocks]
        for block, weight in zip(blocks, weights, strict=True):
            if (meeting := self._ledger.rules.attributes.meeting(constraint_of(block))) is not None:
                matched += meeting * weight
        return matched / sum(map(abs, weights))
