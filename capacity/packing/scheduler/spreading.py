"""The boost that `spread` blocks give a host, by how many of the group's allocations share its value."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from capacity.packing.model import Group
from capacity.packing.scheduler.attributes import Attributes, Column, Numbers
from capacity.packing.scheduler.blocks import Block, listed

Scores = NDArray[np.float64]
WORST = -1.0


def spread_blocks(group: Group) -> list[Block]:
    return listed(group.spec, "Spreads") + listed(group.job_spec, "Spreads")


def spread_weight(group: Group) -> int:
    return sum(map(_weight, spread_blocks(group)))


def _weight(block: Block) -> int:
    return block.get("Weight") or 50


class EvenSpread:
    """Code 0 is for hosts that lack the attribute. Nomad knows only of the values that are in use."""

    def __init__(self, column: Column) -> None:
        self.codes, self._used = column.codes, np.zeros(len(column.values))

    def add(self, h: int, count: int = 1) -> None:
        if code := self.codes[h]:
            self._used[code] += count

    def boosts(self) -> Scores:
        """By code."""
        in_use = self._used[self._used.nonzero()]
        if len(in_use):
            least, most = in_use[in_use.argmin()], in_use[in_use.argmax()]
            boosts: Scores = (least - self._used) / least
            boosts[self._used == least] = WORST if least == most else (most - least) / least
        else:
            boosts = self._used.copy()
        boosts[0] = WORST
        return boosts


class TargetSpread:
    """Code 0 is for hosts that lack the attribute, and 1 for all values that are no target."""

    def __init__(self, column: Column, targets: list[Block], count: int, share: float) -> None:
        desired = {each.get("Value") or "": (each.get("Percent") or 0) / 100 * count for each in targets}
        if 0 < (total := sum(desired.values())) < count:
            desired["*"] = count - total
        self._desired = [None, desired.pop("*", None), *desired.values()]
        code_of = {None: 0} | {value: code for code, value in enumerate(desired, 2)}
        self.codes: Numbers = np.array([code_of.get(value, 1) for value in column.values])[column.codes]
        self._used, self._share = [0] * len(self._desired), share

    def add(self, h: int, count: int = 1) -> None:
        self._used[self.codes[h]] += count

    def boosts(self) -> Scores:
        pairs = list(zip(self._desired, self._used, strict=True))
        boosts = [(desired - used - 1) / desired * self._share if desired else WORST for desired, used in pairs]
        if 0 in self._desired:  # a target of 0% ranks with the worst
            boosts = [
                min(boosts) if desired == 0 else each for desired, each in zip(self._desired, boosts, strict=True)
            ]
        return np.array(boosts)


def spreads_of(
    group: Group, attributes: Attributes, placed: Mapping[int, int], total_weight: int
) -> list[EvenSpread | TargetSpread]:
    blocks, spreads = spread_blocks(group), list[EvenSpread | TargetSpread]()
    last = {block.get("Attribute"): block for block in blocks}  # of two on one attribute, the job's counts twice
    for block in (last[each.get("Attribute")] for each in blocks):
        column, targets = attributes.column(block.get("Attribute") or ""), listed(block, "SpreadTarget")
        share = _weight(block) / total_weight
        spreads.append(TargetSpread(column, targets, group.count, share) if targets else EvenSpread(column))
        for h, count in placed.items():
            spreads[-1].add(h, count)
    return spreads
