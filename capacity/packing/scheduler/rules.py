"""All that does not depend on the placement. It is worked out when first needed, and shared by a ledger's copies."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from capacity.packing.model import Group, Host
from capacity.packing.scheduler.attributes import Attributes, Mask
from capacity.packing.scheduler.caveats import caveats_of
from capacity.packing.scheduler.filters import Filter, Need, needs_of, reach_of
from capacity.packing.scheduler.quotas import Quotas


class Rules:
    def __init__(self, hosts: Sequence[Host], groups: Sequence[Group]) -> None:
        self._groups, self.attributes = groups, Attributes(hosts)
        self.ln10_per_mhz = np.log(10) / np.array([max(host.cpu_mhz, 1) for host in hosts])
        self.ln10_per_mib = np.log(10) / np.array([max(host.memory_mib, 1) for host in hosts])
        quotas = Quotas(self.attributes, groups)
        self._filter, passing = cache(lambda need: need[0](self.attributes, *need[1:])), cache(self._passing)
        self.quotas = cache(lambda g: tuple(quotas.of(g)))
        self.feasible = cache(lambda g: passing(tuple(needs_of(groups[g]))))
        self.in_reach = cache(lambda g: passing(reach_of(groups[g])))
        self.caveats = cache(lambda: caveats_of(self.attributes, groups))
        self.up_to_priority = cache(lambda most: [g for g, group in enumerate(groups) if group.priority <= most])

    def filters(self, g: int) -> list[Filter]:
        return [self._filter(need) for need in needs_of(self._groups[g])]

    @cached_property
    def namesakes(self) -> list[list[int]]:
        """By group, those with its name and job ID in any namespace, itself included. Anti-affinity mixes them up."""
        by_name: dict[tuple[str, str], list[int]] = {}
        lists = [by_name.setdefault((each.job_spec.get("ID", each.job), each.name), []) for each in self._groups]
        for g, namesakes in enumerate(lists):
            namesakes.append(g)
        return lists

    def _passing(self, needs: tuple[Need, ...]) -> Mask:
        passing: Mask = np.logical_and.reduce([self._filter(need).passing for need in needs])
        passing.flags.writeable = False
        return passing
