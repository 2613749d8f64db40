"""How Nomad ranks the hosts that an allocation fits on: by the mean of the scores that apply."""

from typing import TYPE_CHECKING, Any

import numpy as np

from capacity.packing.model import Algorithm
from capacity.packing.scheduler.attributes import Numbers
from capacity.packing.scheduler.blocks import Block, at_every_level, constraint_of
from capacity.packing.scheduler.spreading import Scores, spread_weight, spreads_of

if TYPE_CHECKING:
    from capacity.packing.ledger import Ledger

NAMES = ("binpack", "job-anti-affinity", "node-affinity", "allocation-spread", "normalized-score")


def scores(ledger: "Ledger", g: int, h: int, algorithm: Algorithm) -> dict[str, float]:
    """For one more allocation on a host that it fits on, by the names in Nomad's metrics. What does not apply is 0."""
    return Scorer(ledger, g, algorithm).named(h)


class Scorer:
    """Of one group. `earlier_weight` is that of the spread blocks of the groups before it in the evaluation."""

    def __init__(self, ledger: "Ledger", g: int, algorithm: Algorithm, earlier_weight: int = 0) -> None:
        group = self._group = ledger.groups[g]
        self._ledger, self._g, self._algorithm = ledger, g, algorithm
        self.spread_weight = 0 if group.is_system else spread_weight(group)
        total_weight = earlier_weight + self.spread_weight
        self._spreads = list(spreads_of(group, ledger.rules.attributes, total_weight)) if self.spread_weight else []
        blocks = [] if group.is_system else at_every_level(group, "Affinities")
        self._affinities = self._matched(blocks) if blocks else None
        self._namesakes = [] if group.is_system else ledger.rules.namesakes[g]
        self.has_preferences = bool(self._spreads or blocks)
        self._total, self._counted = np.empty(len(ledger.hosts)), np.empty(len(ledger.hosts))
        for spread in self._spreads:
            for h, count in ledger.hosts_of(g).items():
                spread.add(h, count)

    def place(self, h: int) -> None:
        self._ledger.add(self._g, h)
        for spread in self._spreads:
            spread.add(h)

    def rate(self, hosts: Numbers | int) -> tuple[Any, Any, Any]:
        """Notes the scores that change only when a host itself gets an allocation. `final` needs them."""
        fit = total = self._fit(hosts)
        penalty: Any = 0
        affinity: Any = 0
        counted = 1
        if placed := [g for g in self._namesakes if self._ledger.hosts_of(g)]:
            present = sum([self._ledger.allocations(g, hosts) for g in placed])
            is_shared = present > 0
            penalty = is_shared * (-1 - present) / (self._group.count or 1)
            total, counted = total + penalty, counted + is_shared
        if self._affinities is not None:
            affinity = self._affinities[hosts]
            total, counted = total + affinity, counted + 1
        self._total[hosts], self._counted[hosts] = total, counted
        return fit, penalty, affinity

    def final(self, hosts: Numbers) -> Scores:
        total, counted = self._total[hosts], self._counted[hosts]
        if self._spreads:
            boosts = self._boosts(hosts)
            total += boosts
            counted += boosts.astype(bool)
        return total / counted

    def named(self, h: int) -> dict[str, float]:
        own, hosts = self.rate(int(h)), np.array([h])
        parts = (*own, self._boosts(hosts)[0] if self._spreads else 0, self.final(hosts)[0])
        return dict(zip(NAMES, map(float, parts), strict=True))

    def _fit(self, hosts: Numbers | int) -> Any:
        """From 10 to the power of the share left free, of CPU and of memory."""
        ledger, rules = self._ledger, self._ledger.rules
        cpu_mhz = ledger.free_cpu_mhz[hosts] - ledger.cpu_ask_mhz(self._g, hosts)
        memory_mib = ledger.free_memory_mib[hosts] - self._group.size.memory_mib
        emptiness = np.exp(rules.ln10_per_mhz[hosts] * cpu_mhz) + np.exp(rules.ln10_per_mib[hosts] * memory_mib)
        return (20 - emptiness if self._algorithm == "binpack" else emptiness - 2) / 18

    def _boosts(self, hosts: Numbers) -> Scores:
        boosts = self._spreads[0].of(hosts)
        for spread in self._spreads[1:]:
            boosts += spread.of(hosts)
        return boosts

    def _matched(self, blocks: list[Block]) -> Scores:
        matched, weights = np.zeros(len(self._ledger.hosts)), [block.get("Weight") or 50 for block in blocks]
        for block, weight in zip(blocks, weights, strict=True):
            if (meeting := self._ledger.rules.attributes.meeting(constraint_of(block))) is not None:
                matched += meeting * float(weight)
        return matched / sum(map(abs, weights))
