"""All that does not depend on the placement. It is worked out when first needed, and shared by a ledger's copies."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from capacity.packing.model import Group, Host
from capacity.packing.scheduler.attributes import Attributes, Mask
from capacity.packing.scheduler.blocks import Constraint
from capacity.packing.scheduler.caveats import caveats_of
from capacity.packing.scheduler.filters import Need, needs_of, reach_of
from capacity.packing.scheduler.quotas import Quotas


class Filter(NamedTuple):
    reason: str  # what is wrong with the other hosts
    passing: Mask


class Rules:
    def __init__(self, hosts: Sequence[Host], groups: Sequence[Group]) -> None:
        self._hosts, self._groups, self.attributes = hosts, groups, Attributes(hosts)
        quotas = Quotas(self.attributes, groups)
        self._filter, passing = cache(self._make_filter), cache(self._passing)
        self.quotas = cache(lambda g: tuple(quotas.of(g)))
        self.feasible = cache(lambda g: passing(tuple(needs_of(groups[g]))))
        self.in_reach = cache(lambda g: passing(reach_of(groups[g])))
        self.caveats = cache(lambda: caveats_of(self.attributes, groups))
        self.up_to_priority = cache(lambda most: [g for g, group in enumerate(groups) if group.priority <= most])

    def filters(self, g: int) -> list[Filter]:
        return [self._filter(need) for need in needs_of(self._groups[g])]

    def _make_filter(self, need: Need | Constraint) -> Filter:
        if not isinstance(need, Constraint):
            return Filter(str(need), np.array([need.is_met(host) for host in self._hosts], bool))
        meeting = self.attributes.meeting(need)
        return Filter(f"constraint {need} is not met", np.ones(len(self._hosts), bool) if meeting is None else meeting)

    def _passing(self, needs: tuple[Need | Constraint, ...]) -> Mask:
        passing: Mask = np.logical_and.reduce([self._filter(need).passing for need in needs])
        passing.flags.writeable = False
        return passing
