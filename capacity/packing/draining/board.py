"""A placement under search. `a` is the index of an allocation; those of system jobs have none, as they never move."""

import copy
from collections import Counter
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capacity.packing.draining.niches import niches
from capacity.packing.ledger import Ledger
from capacity.packing.mobility import Apartness, what_pins
from capacity.packing.scheduler.attributes import Mask

Amounts = NDArray[np.float64]  # the last axis is MHz and MiB
LIFTED = -1


class Board:
    def __init__(self, start: Ledger, protected: Mask, spare_nodes: int) -> None:
        """Nothing moves onto a `protected` host."""
        self.start, self.ledger, self.apartness = start, start.copy(), Apartness(start)
        groups, placement = start.groups, start.placement()
        self.group_of = [g for g, places in enumerate(placement) if not groups[g].is_system for _ in places]
        self.home = [h for g, places in enumerate(placement) if not groups[g].is_system for h in places]
        self.host, self.homes = self.home.copy(), np.array(self.home, np.int64)
        slowest = int(start.mhz_per_core.argmin())
        asks = [(start.cpu_ask_mhz(g, slowest), group.size.memory_mib) for g, group in enumerate(groups)]
        sizes = np.array(asks, float).reshape(-1, 2)
        self.size: Amounts = sizes[self.group_of]
        self.load: Amounts = self.size.sum(axis=0)
        self.is_pinned: Mask = np.array([bool(what_pins(group)) for group in groups], bool)[self.group_of]
        self.residents: list[list[int]] = [[] for _ in start.hosts]
        for a, h in enumerate(self.home):
            self.residents[h].append(a)
        self.is_kept = start.is_open.copy()
        self.may_receive: Mask = np.array([host.is_eligible for host in start.hosts]) & ~protected
        self.room: Amounts = self.free() + [self.size[each].sum(axis=0) for each in self.residents]
        self._niches, asked = niches(start, sizes)
        self._niche_slack = self._niches @ self.room - asked
        self._system_groups = [[g for g in start.groups_on(h) if groups[g].is_system] for h in range(len(start.hosts))]
        # How many more of its nodes each system job can do without.
        self._dispensable = Counter(g for each in self._system_groups for g in each)
        self._dispensable.subtract(dict.fromkeys(self._dispensable, 1 + spare_nodes))

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.ledger, twin.host, twin.is_kept = self.ledger.copy(), self.host.copy(), self.is_kept.copy()
        twin.residents, twin._dispensable = [each.copy() for each in self.residents], self._dispensable.copy()
        twin._niche_slack = self._niche_slack.copy()
        return twin

    def free(self) -> Amounts:
        return np.maximum(np.column_stack([self.ledger.free_cpu_mhz, self.ledger.free_memory_mib]), 0.0)

    def lift(self, a: int) -> None:
        self.ledger.remove(self.group_of[a], self.host[a])
        self.residents[self.host[a]].remove(a)
        self.host[a] = LIFTED

    def put(self, a: int, h: int) -> None:
        self.ledger.add(self.group_of[a], h)
        self.residents[h].append(a)
        self.host[a] = h

    def suiting(self, a: int) -> Mask:
        """The hosts that could take a lifted allocation if they had room."""
        g = self.group_of[a]
        return self.apartness.narrowed(self.ledger, g, self.ledger.feasible(g) & self.is_kept & self.may_receive)

    def targets(self, a: int) -> Mask:
        g = self.group_of[a]
        return self.apartness.narrowed(self.ledger, g, self.ledger.fitting(g) & self.is_kept & self.may_receive)

    def fits(self, a: int, h: int) -> bool:
        g = self.group_of[a]
        is_taking = bool(self.is_kept[h] and self.may_receive[h])
        return is_taking and self.ledger.fits(g, h) and self.apartness.allows(self.ledger, g, h)

    def may_release(self, h: int) -> bool:
        return bool(
            self.is_kept[h]
            and np.count_nonzero(self.is_kept) > 1
            and all(self._dispensable[g] > 0 for g in self._system_groups[h])
            and bool((self._niche_slack[self._niches[:, h]] >= self.room[h]).all())
            and not self.is_pinned[self.residents[h]].any()
        )

    def niches_of(self, h: int) -> tuple[Amounts, Amounts]:
        """For each niche that the host is in, the room that is left over and the room in all."""
        inside = self._niches[:, h]
        room = (self._niches[inside] & self.is_kept) @ self.room
        return self._niche_slack[inside], room

    def release(self, h: int) -> None:
        self.is_kept[h] = False
        self._dispensable.subtract(self._system_groups[h])
        self._niche_slack[self._niches[:, h]] -= self.room[h]

    def keep(self, h: int) -> None:
        self.is_kept[h] = True
        self._dispensable.update(self._system_groups[h])
        self._niche_slack[self._niches[:, h]] += self.room[h]

    def moved(self) -> list[int]:
        return [a for a, (home, host) in enumerate(zip(self.home, self.host, strict=True)) if home != host]

    def outcome(self) -> Ledger:
        """With the released hosts closed, and their system allocations gone."""
        ledger = self.ledger.copy()
        for h in np.flatnonzero(~self.is_kept).tolist():
            ledger.close(h)
            for g in ledger.on_host(h):
                ledger.remove(g, h)
        return ledger
